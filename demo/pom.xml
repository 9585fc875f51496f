<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.gputopo</groupId>
    <artifactId>gputopo-parent</artifactId>
    <version>0.3.0</version>
  </parent>
  <artifactId>gputopo-demo</artifactId>
  <description>A local control plane and the demo command. The container image leaves them out.</description>

  <dependencies>
    <dependency>
      <groupId>dev.gputopo</groupId>
      <artifactId>gputopo-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>gputopo-demo</finalName>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>../samples</directory>
        <targetPath>samples</targetPath>
      </resource>
      <resource>
        <directory>../k8s/examples</directory>
        <targetPath>examples</targetPath>
      </resource>
    </resources>
  </build>
</project>
