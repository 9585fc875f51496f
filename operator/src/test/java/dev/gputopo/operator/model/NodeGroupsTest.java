package dev.gputopo.operator.model;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.tuning.Mode;
import dev.gputopo.operator.view.NodeGroups;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;

class NodeGroupsTest {
  private static NodeInfo node(String name, String pool) {
    return new NodeInfo(
        name,
        Map.of("pool", pool),
        2,
        NodeInfo.UNLABELLED,
        Optional.of(Mode.AUTO),
        Optional.empty(),
        "",
        "",
        List.of(),
        true,
        true);
  }

  @Test
  void aKeptAnswerFollowsEveryChangeOfTheNodes() {
    NodeGroups fleet = NodeGroups.of(List.of(node("a", "x"), node("b", "x")));
    BooleanSupplier anyInY =
        () ->
            !fleet
                .examplesWithin(
                    new NodeConstraints(
                        List.of(LabelRequirement.in("pool", "y")), List.of(), List.of(), Set.of()),
                    List.of())
                .isEmpty();
    assertThat(anyInY.getAsBoolean()).isFalse();
    fleet.replace(node("b", "x"), node("b", "y"));
    assertThat(anyInY.getAsBoolean()).isTrue();
    fleet.replace(node("b", "y"), null);
    assertThat(anyInY.getAsBoolean()).isFalse();
  }
}
