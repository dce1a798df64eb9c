<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.tidemark</groupId>
  <artifactId>stack-nessie</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <description>The Nessie server. Installed by .ci/install-stack.</description>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <artifactItems>
                <artifactItem>
                  <groupId>org.projectnessie.nessie</groupId>
                  <artifactId>nessie-quarkus</artifactId>
                  <version>0.99.0</version>
                  <classifier>runner</classifier>
                  <outputDirectory>${install.directory}</outputDirectory>
                  <destFileName>nessie.jar</destFileName>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
