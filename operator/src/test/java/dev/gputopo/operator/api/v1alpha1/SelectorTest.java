package dev.gputopo.operator.api.v1alpha1;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class SelectorTest {
  private static final List<String> VALUES = List.of("a", "b", "c");

  private static Selector any(Random random) {
    return new Selector(
        random.nextInt(4) == 0 ? Map.of("x", VALUES.get(random.nextInt(2))) : null,
        Stream.generate(
                () -> {
                  Selector.Operator operator =
                      List.of(Selector.Operator.values()).get(random.nextInt(4));
                  boolean takesValues =
                      operator == Selector.Operator.IN || operator == Selector.Operator.NOT_IN;
                  return new Selector.Requirement(
                      random.nextBoolean() ? "x" : "y",
                      operator,
                      takesValues ? VALUES.subList(random.nextInt(2), 2) : null);
                })
            .limit(random.nextInt(3))
            .toList());
  }

  @Property(tries = 3000, seed = "8")
  void coveringAndOverlappingAgreeWithEveryLabelSet(@ForAll long seed) {
    var random = new Random(seed);
    Selector wide = any(random);
    Selector narrow = any(random);
    var everyLabelSet = new ArrayList<Map<String, String>>(List.of(Map.of()));
    for (String x : VALUES) {
      everyLabelSet.addAll(List.of(Map.of("x", x), Map.of("y", x)));
      VALUES.forEach(y -> everyLabelSet.add(Map.of("x", x, "y", y)));
    }

    assertThat(wide.overlaps(narrow))
        .isEqualTo(
            everyLabelSet.stream()
                .anyMatch(labels -> wide.matches(labels) && narrow.matches(labels)));
    assertThat(wide.covers(wide)).isTrue();
    assertThat(everyLabelSet)
        .noneMatch(
            labels -> wide.covers(narrow) && narrow.matches(labels) && !wide.matches(labels));
  }
}
