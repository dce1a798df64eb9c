# Stock Flink, with the Tidemark distribution in /opt/tidemark and nothing added to lib/.
# Build from the repository's root: docker build -f docker/Dockerfile -t tidemark:0.2.0 .
FROM maven:3.9.16-eclipse-temurin-17 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.m2,sharing=locked \
    mvn -B -q -DskipTests -pl dist -am package \
    && mkdir /opt/tidemark \
    && tar -xf dist/target/tidemark-*.tar --strip-components=1 -C /opt/tidemark

FROM flink:1.18.1-scala_2.12-java17
COPY --from=build /opt/tidemark /opt/tidemark
# A new volume takes its owner from this folder.
RUN install -d -o flink -g flink /flink-state
ENV PATH=/opt/tidemark:$PATH
