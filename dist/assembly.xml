<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0"
          xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>distribution</id>
  <formats>
    <!-- Nearly all of it is jars, which are compressed already. -->
    <format>tar</format>
  </formats>

  <files>
    <file>
      <source>../tidemark</source>
      <fileMode>0755</fileMode>
    </file>
    <file>
      <source>../launcher/target/tidemark.jar</source>
    </file>
    <file>
      <source>../flink-job/target/tidemark-flink-${flink.line}.jar</source>
    </file>
  </files>

  <fileSets>
    <fileSet>
      <directory>..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>CHANGELOG.md</include>
        <include>CONTRIBUTING.md</include>
        <include>LICENSE</include>
        <include>NOTICE</include>
        <include>README.md</include>
        <include>debezium-config/**</include>
        <include>docker/job.yaml</include>
        <include>docker/grafana/**</include>
        <include>docker/prometheus/**</include>
        <include>docs/**</include>
        <include>examples/**</include>
        <include>seeds/**</include>
      </includes>
    </fileSet>
  </fileSets>

  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <useProjectArtifact>false</useProjectArtifact>
      <excludes>
        <exclude>dev.tidemark:tidemark-launcher</exclude>
      </excludes>
    </dependencySet>
  </dependencySets>
</assembly>
