package dev.gputopo.operator.api.v1alpha1;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.databind.annotation.JsonDeserialize;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;

/** The resource as it is stored; {@code Policy} is the same with its defaults filled in. */
@Group("gputopo.dev")
@Version("v1alpha1")
@Plural("gputopologypolicies")
@ShortNames("gtp")
@JsonClassDescription(
    "Says which multi-GPU pods get communication settings for the node they land on, and how those"
        + " are chosen.")
@ValidationRule(value = "size(self.metadata.name) <= 63", message = GpuTopologyPolicy.NAME_RULE)
@AdditionalPrinterColumn(name = "Action", jsonPath = ".spec.action")
@AdditionalPrinterColumn(name = "Mode", jsonPath = ".spec.mode")
@AdditionalPrinterColumn(
    name = "Priority",
    jsonPath = ".spec.priority",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Ready",
    jsonPath = ".status.conditions[?(@.type==\"Ready\")].status")
@AdditionalPrinterColumn(
    name = "NVLink",
    jsonPath = ".status.nodesByProfile.nvlink",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Partial",
    jsonPath = ".status.nodesByProfile.nvlink-partial",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "PCIe-P2P",
    jsonPath = ".status.nodesByProfile.pcie-p2p",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "No-P2P",
    jsonPath = ".status.nodesByProfile.no-p2p",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Unknown",
    jsonPath = ".status.nodesByProfile.unknown",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Missed",
    jsonPath = ".status.pods.missed",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Outdated",
    jsonPath = ".status.pods.outdated",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Tuned",
    jsonPath = ".status.pods.tuned",
    type = AdditionalPrinterColumn.Type.INTEGER)
// The generator sorts columns by path. Brackets sort last, so the other columns keep their places.
@AdditionalPrinterColumn(
    name = "Audited",
    jsonPath = ".status.pods['audited']",
    type = AdditionalPrinterColumn.Type.INTEGER)
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
@JsonDeserialize(using = PolicyDeserializer.class)
public final class GpuTopologyPolicy extends CustomResource<PolicySpec, PolicyStatus> {
  public static final String NAME_RULE =
      "the name may have at most 63 characters, as it becomes a pod label";

  @JsonIgnore List<String> unknownFields = List.of();

  /** The fields and values that this release does not know, each by its path. */
  public List<String> unknownFields() {
    return unknownFields;
  }

  @Default("{}")
  @JsonPropertyDescription("An empty spec is valid, and matches every multi-GPU pod.")
  @Override
  public PolicySpec getSpec() {
    return super.getSpec();
  }

  @JsonPropertyDescription("Kept by the operator.")
  @Override
  public PolicyStatus getStatus() {
    return super.getStatus();
  }
}
