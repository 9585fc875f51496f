package dev.gputopo.operator.api.v1alpha1;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;

/** The nodes that share multi-node NVLink. The object's name is the value of their clique label. */
@Group("gputopo.dev")
@Version("v1alpha1")
@Plural("gpucliques")
@JsonClassDescription(
    "The nodes whose GPUs reach each other over multi-node NVLink. The operator makes, changes and"
        + " deletes these.")
@AdditionalPrinterColumn(
    name = "Ready",
    jsonPath = ".status.conditions[?(@.type==\"Ready\")].status")
@AdditionalPrinterColumn(
    name = "GPUs",
    jsonPath = ".status.gpus",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(name = "Members", jsonPath = ".status.nodes", priority = 1)
@AdditionalPrinterColumn(
    name = "Ready-Nodes",
    jsonPath = ".status.readyNodes",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Size",
    jsonPath = ".status.size",
    type = AdditionalPrinterColumn.Type.INTEGER)
@JsonIgnoreProperties(ignoreUnknown = true)
public final class GpuClique extends CustomResource<GpuClique.Identity, GpuClique.Members> {
  /** Returns the object that the operator applies for this clique. It has no status. */
  public static GpuClique named(String name) {
    var clique = new GpuClique();
    clique.setMetadata(
        new ObjectMetaBuilder()
            .withName(name)
            .addToLabels("app.kubernetes.io/managed-by", "gputopo")
            .build());
    clique.setSpec(Identity.of(name));
    return clique;
  }

  /**
   * Whether {@link #named} can split the name into a UUID and an ID. Someone else may have created
   * a GpuClique with any name.
   */
  public static boolean isValidName(String name) {
    return name.matches("[^.]+\\.\\d{1,10}");
  }

  /** Whether the status has this node among its members. */
  public boolean lists(String node) {
    return status != null && status.nodes() != null && status.nodes().contains(node);
  }

  /** The spec of a GpuClique, which holds the two halves of its name. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Identity(
      @JsonPropertyDescription("The NVLink domain, usually one rack.") String clusterUuid,
      @JsonPropertyDescription("The partition within it.") long cliqueId) {
    public static Identity of(String name) {
      int dot = name.indexOf('.');
      return new Identity(name.substring(0, dot), Long.parseLong(name.substring(dot + 1)));
    }
  }

  /** The status of a GpuClique. */
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record Members(
      @JsonPropertyDescription("The member nodes, sorted by name.") List<String> nodes,
      @JsonPropertyDescription("How many there are.") int size,
      @JsonPropertyDescription("How many of them are Ready and have a ready fabric.")
          int readyNodes,
      @JsonPropertyDescription("The GPUs of all members.") long gpus,
      @JsonPropertyDescription("Ready, which is true when every member is.")
          List<Condition> conditions) {
    public int unreadyNodes() {
      return size - readyNodes;
    }
  }
}
