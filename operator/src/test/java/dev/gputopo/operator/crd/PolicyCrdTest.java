package dev.gputopo.operator.crd;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.operator.api.v1alpha1.GpuClique;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PolicyCrdTest {
  private static final Path ROOT = Path.of(System.getProperty("gputopo.root"));

  private static JSONSchemaProps spec() {
    return Crds.schemaOf(Crds.load(GpuTopologyPolicy.class)).getProperties().get("spec");
  }

  private static Stream<JSONSchemaProps> fields(JSONSchemaProps schema) {
    JSONSchemaProps holder = schema.getItems() == null ? schema : schema.getItems().getSchema();
    return holder.getProperties().values().stream()
        .flatMap(field -> Stream.concat(Stream.of(field), fields(field)));
  }

  @ParameterizedTest
  @ValueSource(classes = {GpuTopologyPolicy.class, GpuClique.class})
  void theCommittedCrdIsTheGeneratedOne(Class<? extends HasMetadata> type) throws IOException {
    String generated =
        Files.readString(
            ROOT.resolve("operator/target/classes/META-INF/fabric8/" + Crds.fileOf(type)));

    assertThat(ROOT.resolve("k8s/crds/" + Crds.fileOf(type)))
        .as("run scripts/generate")
        .hasContent(
            generated
                .replaceAll(" +priority: 0\n", "")
                .replaceAll("(imum: \\d+)\\.0", "$1")
                .replaceAll("(imum: -?\\d)\\.(\\d{9})E9", "$1$2"));
  }

  @Test
  void everyFieldIsDescribed() {
    assertThat(fields(spec()))
        .isNotEmpty()
        .allSatisfy(field -> assertThat(field.getDescription()).isNotBlank());
  }

  @Test
  void theReferenceListsEveryFieldAndValue() throws IOException {
    String reference = Files.readString(ROOT.resolve("docs/reference/policy.md"));

    assertThat(spec().getProperties().keySet())
        .allSatisfy(name -> assertThat(reference).contains("| `" + name));
    assertThat(fields(spec()).flatMap(field -> field.getEnum().stream()))
        .allSatisfy(value -> assertThat(reference).contains("`" + value.asText() + "`"));
  }
}
