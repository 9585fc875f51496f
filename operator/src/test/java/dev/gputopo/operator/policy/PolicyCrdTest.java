package dev.gputopo.operator.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PolicyCrdTest {
  private static final Path ROOT = Path.of(System.getProperty("gputopo.root"));

  private static JSONSchemaProps spec() {
    return PolicyCrd.load()
        .getSpec()
        .getVersions()
        .getFirst()
        .getSchema()
        .getOpenAPIV3Schema()
        .getProperties()
        .get("spec");
  }

  private static Stream<JSONSchemaProps> fields(JSONSchemaProps schema) {
    JSONSchemaProps holder = schema.getItems() == null ? schema : schema.getItems().getSchema();
    return holder.getProperties().values().stream()
        .flatMap(field -> Stream.concat(Stream.of(field), fields(field)));
  }

  @Test
  void theCommittedCrdIsTheGeneratedOne() {
    assertThat(ROOT.resolve("k8s/crds/" + PolicyCrd.FILE))
        .as("run scripts/generate")
        .hasSameTextualContentAs(
            ROOT.resolve("operator/target/classes/META-INF/fabric8/" + PolicyCrd.FILE));
  }

  @Test
  void everyFieldIsDescribed() {
    assertThat(fields(spec()))
        .isNotEmpty()
        .allSatisfy(field -> assertThat(field.getDescription()).isNotBlank());
  }

  @Test
  void theReferenceListsEveryFieldAndValue() throws IOException {
    String reference = Files.readString(ROOT.resolve("docs/policy.md"));

    assertThat(spec().getProperties().keySet())
        .allSatisfy(name -> assertThat(reference).contains("| `" + name));
    assertThat(fields(spec()).flatMap(field -> field.getEnum().stream()))
        .allSatisfy(value -> assertThat(reference).contains("`" + value.asText() + "`"));
  }
}
