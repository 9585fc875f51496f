<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- scripts/image runs this. It is no module, so that Jib adds nothing to the tree that it is given. -->
  <groupId>dev.gputopo</groupId>
  <artifactId>gputopo-image</artifactId>
  <version>0</version>

  <build>
    <directory>${work}/maven</directory>
    <outputDirectory>${work}/empty</outputDirectory>
    <plugins>
      <plugin>
        <groupId>com.google.cloud.tools</groupId>
        <artifactId>jib-maven-plugin</artifactId>
        <version>3.5.2</version>
        <configuration>
          <from>
            <platforms>
              <platform>
                <os>linux</os>
                <architecture>${architecture}</architecture>
              </platform>
            </platforms>
          </from>
          <container>
            <format>OCI</format>
            <!-- A number, or the kubelet could not check runAsNonRoot. -->
            <user>65532:65532</user>
            <workingDirectory>/</workingDirectory>
            <entrypoint>
              <arg>/opt/gputopo/runtime/bin/java</arg>
              <arg>@/opt/gputopo/jvm/command</arg>
              <arg>@/opt/gputopo/jvm/doctor</arg>
              <arg>-jar</arg>
              <arg>/opt/gputopo/app/gputopo.jar</arg>
            </entrypoint>
            <labels>
              <org.opencontainers.image.title>gputopo</org.opencontainers.image.title>
              <org.opencontainers.image.version>${release}</org.opencontainers.image.version>
              <org.opencontainers.image.licenses>Apache-2.0</org.opencontainers.image.licenses>
            </labels>
          </container>
          <extraDirectories>
            <!-- A layer each, the one that changes most last. -->
            <paths>
              <path>
                <from>${work}/tree/runtime</from>
                <into>/opt/gputopo/runtime</into>
              </path>
              <path>
                <from>${work}/tree/app</from>
                <into>/opt/gputopo/app</into>
                <excludes>**/gputopo*.jar</excludes>
              </path>
              <path>
                <from>${work}/tree</from>
                <into>/opt/gputopo</into>
                <includes>LICENSE,jvm/*,app/gputopo.jar,app/lib/gputopo*.jar</includes>
              </path>
            </paths>
            <permissions>
              <permission>
                <file>/opt/gputopo/runtime/{bin/*,lib/jspawnhelper}</file>
                <mode>755</mode>
              </permission>
            </permissions>
          </extraDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
