<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.tidemark</groupId>
  <artifactId>stack-connect</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <description>A Kafka Connect worker with Debezium's connectors. Installed by .ci/install-stack.</description>

  <properties>
    <debezium.version>3.7.1.Final</debezium.version>
    <!-- The MongoDB connector of that version could not be resolved, so it has a plugin folder of its own. -->
    <mongodb.connector.version>3.6.1.Final</mongodb.connector.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>connect-runtime</artifactId>
      <version>3.9.2</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-reload4j</artifactId>
      <version>1.7.36</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-postgres</artifactId>
      <version>${debezium.version}</version>
    </dependency>
    <dependency>
      <groupId>io.debezium</groupId>
      <artifactId>debezium-connector-mysql</artifactId>
      <version>${debezium.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <id>worker</id>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <outputDirectory>${install.directory}/lib</outputDirectory>
              <excludeGroupIds>io.debezium</excludeGroupIds>
            </configuration>
          </execution>
          <execution>
            <id>connectors</id>
            <phase>package</phase>
            <goals>
              <goal>copy-dependencies</goal>
            </goals>
            <configuration>
              <outputDirectory>${install.directory}/plugins/debezium</outputDirectory>
              <includeGroupIds>io.debezium</includeGroupIds>
            </configuration>
          </execution>
          <execution>
            <id>mongodb</id>
            <phase>package</phase>
            <goals>
              <goal>unpack</goal>
            </goals>
            <configuration>
              <outputDirectory>${install.directory}/plugins</outputDirectory>
              <markersDirectory>${install.directory}/markers</markersDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>io.debezium</groupId>
                  <artifactId>debezium-connector-mongodb</artifactId>
                  <version>${mongodb.connector.version}</version>
                  <classifier>plugin</classifier>
                  <type>tar.gz</type>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
