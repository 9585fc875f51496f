<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.gputopo</groupId>
    <artifactId>gputopo-parent</artifactId>
    <version>0.3.0</version>
  </parent>
  <artifactId>gputopo-core</artifactId>
  <description>Topology model, capture parsers, labels and tuning rules.</description>

  <dependencies>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
    </dependency>
  </dependencies>
</project>
