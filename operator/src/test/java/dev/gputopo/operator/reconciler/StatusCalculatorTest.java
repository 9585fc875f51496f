package dev.gputopo.operator.reconciler;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gputopo.operator.api.v1alpha1.GpuTopologyPolicy;
import dev.gputopo.operator.api.v1alpha1.PolicyStatus;
import dev.gputopo.operator.model.NodeInfo;
import dev.gputopo.operator.model.NodeReader;
import dev.gputopo.operator.mutation.Pods;
import dev.gputopo.operator.view.NodeGroups;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatusCalculatorTest {
  @Test
  void aNodeThatChangesMeanwhileStaysInBothTheCountsAndTheConditions() {
    var yaml = new KubernetesSerialization();
    NodeInfo node =
        new NodeReader()
            .read(
                yaml.unmarshal(
                    "metadata: {name: bare}\n"
                        + "status: {capacity: {nvidia.com/gpu: '2'}, allocatable: {nvidia.com/gpu:"
                        + " '2'}}",
                    JsonNode.class));
    NodeGroups fleet = NodeGroups.of(List.of(node));
    GpuTopologyPolicy policy =
        yaml.unmarshal("metadata: {name: p, generation: 1}", GpuTopologyPolicy.class);
    policy.setSpec(Pods.policy("p", "{}").spec());
    var calculator = new StatusCalculator(policy, fleet);

    fleet.replace(node, null);
    PolicyStatus status = calculator.status(new PolicyStatus.Pods(0, 0, 0, 0), List.of());

    assertThat(status.nodesByProfile()).containsEntry("unknown", 1);
    assertThat(status.conditions())
        .map(Condition::getMessage)
        .contains(
            "Pods run on NCCL's defaults on bare: no usable topology, or GPUs that are shared.");
  }
}
