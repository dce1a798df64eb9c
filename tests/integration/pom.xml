<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.tidemark</groupId>
    <artifactId>tidemark-parent</artifactId>
    <version>0.2.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>tidemark-integration-tests</artifactId>
  <name>Tidemark integration tests</name>
  <description>Runs Tidemark against real brokers, databases, Debezium, Flink clusters and S3.</description>

  <dependencies>
    <dependency>
      <groupId>dev.tidemark</groupId>
      <artifactId>tidemark-launcher</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.tidemark</groupId>
      <artifactId>tidemark-dist</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>testcontainers</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.dhatim</groupId>
      <artifactId>fastexcel</artifactId>
      <version>0.20.2</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <classesDirectory>${project.build.outputDirectory}</classesDirectory>
          <forkCount>${test.jvms}</forkCount>
          <!-- CasesIT takes longest, so it must not start last. -->
          <runOrder>alphabetical</runOrder>
          <systemPropertyVariables>
            <test.jvm>-${surefire.forkNumber}</test.jvm>
            <tidemark.archive>${maven.multiModuleProjectDirectory}/dist/target/tidemark-${project.version}-flink-${flink.line}.tar</tidemark.archive>
          </systemPropertyVariables>
          <environmentVariables>
            <AWS_EC2_METADATA_DISABLED>true</AWS_EC2_METADATA_DISABLED>
            <AWS_ACCESS_KEY_ID>test</AWS_ACCESS_KEY_ID>
            <AWS_SECRET_ACCESS_KEY>test</AWS_SECRET_ACCESS_KEY>
            <AWS_REGION>us-east-1</AWS_REGION>
            <CATALOG_PASSWORD>a password of the tests</CATALOG_PASSWORD>
            <TIDEMARK_HASH_KEY>a secret of the tests</TIDEMARK_HASH_KEY>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
