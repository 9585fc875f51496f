package dev.gputopo.core.capture.nvidiasmi;

import java.util.Optional;
import java.util.stream.Stream;

/** What is read from {@code nvidia-smi -q}, and where it stands in the text and in the XML. */
enum QueryField {
  NAME("", "Product Name", "gpu/product_name"),
  MIG("MIG Mode", "Current", "mig_mode/current_mig"),
  VIRTUALIZATION(
      "GPU Virtualization Mode",
      "Virtualization Mode",
      "gpu_virtualization_mode/virtualization_mode"),
  MAX_GENERATION("PCIe Generation", "Max", "pcie_gen/max_link_gen"),
  GENERATION("PCIe Generation", "Current", "pcie_gen/current_link_gen"),
  MAX_WIDTH("Link Width", "Max", "link_widths/max_link_width"),
  WIDTH("Link Width", "Current", "link_widths/current_link_width"),
  STATE("Fabric", "State", "fabric/state"),
  STATUS("Fabric", "Status", "fabric/status"),
  CLIQUE_ID("Fabric", "CliqueId", "fabric/cliqueId"),
  CLUSTER_UUID("Fabric", "ClusterUUID", "fabric/clusterUuid"),
  SUMMARY("Health", "Summary", "health/summary"),
  BANDWIDTH("Health", "Bandwidth", "health/bandwidth"),
  ROUTE_RECOVERY("Health", "Route Recovery in progress", "health/route_recovery_in_progress"),
  ROUTE_UNHEALTHY("Health", "Route Unhealthy", "health/route_unhealthy"),
  ACCESS_TIMEOUT_RECOVERY("Health", "Access Timeout Recovery", "health/access_timeout_recovery"),
  MISCONFIGURATION("Health", "Incorrect Configuration", "health/incorrect_configuration"),
  PARTITION_ASSIGNED("Health", "Partition Assigned", "health/partition_assigned");

  final String heading;
  final String label;

  /** The XML element, written as {@code parent/element}. */
  final String elements;

  QueryField(String heading, String label, String elements) {
    this.heading = heading;
    this.label = label;
    this.elements = elements;
  }

  static Optional<QueryField> inXml(String parent, String element) {
    String elements = parent + "/" + element;
    return Stream.of(values()).filter(field -> field.elements.equals(elements)).findAny();
  }
}
