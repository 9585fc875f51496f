package dev.gputopo.core.probe;

import static dev.gputopo.core.probe.Trials.machine;
import static dev.gputopo.core.probe.Trials.plan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.probe.NcclSearch.Outcome;
import dev.gputopo.core.topology.NcclSetting;
import dev.gputopo.core.topology.NcclSetting.P2p;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;

/** Which groups and settings are tried, and in which order. A skipped setting is in brackets. */
class NcclSearchTest {
  private static final NodeTopology HGX = machine(8, _ -> 18, P2pStatus.OK);
  private static final NodeTopology PCIE = machine(8, _ -> 0, P2pStatus.OK);

  private static String search(NodeTopology node, Function<NcclSetting, Outcome> outcome)
      throws InterruptedException {
    return search(node, outcome, _ -> true);
  }

  private static String search(
      NodeTopology node, Function<NcclSetting, Outcome> outcome, Predicate<NcclSetting> starts)
      throws InterruptedException {
    var steps = new ArrayList<String>();
    NcclSearch.run(
        plan(node),
        new NcclSearch.Runner() {
          boolean started;

          @Override
          public boolean hasStarted() {
            return started;
          }

          @Override
          public Outcome run(NcclSetting setting) {
            started |= starts.test(setting);
            steps.add(name(setting));
            return outcome.apply(setting);
          }

          @Override
          public void skip(NcclSetting setting, String why) {
            steps.add("(" + name(setting) + ")");
          }
        });
    return String.join(" ", steps);
  }

  private static String name(NcclSetting setting) {
    return setting.p2p().text()
        + (setting.nvlsOff() ? "-nvls" : "")
        + (setting.cuMemOff() ? "-cumem" : "");
  }

  private static Function<NcclSetting, Outcome> hangs(Predicate<NcclSetting> when) {
    return setting -> when.test(setting) ? Outcome.HUNG : Outcome.PASSED;
  }

  @Test
  void onlyLevelsThatDifferAreTriedFromTheSafestToTheBoldest() throws InterruptedException {
    Function<NcclSetting, Outcome> sound = hangs(_ -> false);
    assertThat(search(HGX, sound)).isEqualTo("off-nvls nvl default");
    assertThat(search(PCIE, sound)).isEqualTo("off pix default phb sys");
    assertThat(search(machine(8, _ -> 0, P2pStatus.NO), sound)).isEqualTo("off default");
    assertThat(search(machine(8, Machines::cubeMesh, P2pStatus.NO), sound))
        .isEqualTo("off-nvls nvl nvb default");
    assertThat(search(machine(1, _ -> 0, P2pStatus.NO), sound)).isEqualTo("default");
  }

  @Test
  void eachKindOfPairAndTheMeshAreGroupsWhereTheyDiffer() {
    List<Integer> all = List.of(0, 1, 2, 3, 4, 5, 6, 7);
    assertThat(plan(HGX).groups()).containsExactly(all);
    assertThat(plan(PCIE).groups())
        .containsExactly(List.of(0, 1), List.of(0, 2), List.of(0, 4), all);
    assertThat(plan(machine(8, Machines::cubeMesh, P2pStatus.NO)).groups())
        .containsExactly(List.of(0, 1), List.of(0, 5), List.of(0, 1, 2, 3), all);
  }

  @Test
  void aLevelThatIncludesAFailedOneIsSkipped() throws InterruptedException {
    assertThat(search(PCIE, hangs(setting -> setting.p2p() == P2p.PHB)))
        .isEqualTo("off pix default phb (sys)");
    assertThat(search(PCIE, hangs(setting -> setting.p2p() != P2p.OFF)))
        .isEqualTo("off pix default (phb) (sys) default-cumem");
  }

  @Test
  void p2pWhoseCopiesFailedIsNotTried() throws InterruptedException {
    assertThat(search(machine(4, Machines::bridgedPairs, P2pStatus.FAIL), hangs(_ -> false)))
        .isEqualTo("off-nvls nvl (default) (phb)");
  }

  @Test
  void whenTheDefaultsFailAWorkaroundIsFoundAndTheFailedLevelsGetIt() throws InterruptedException {
    assertThat(search(HGX, hangs(setting -> setting.p2p() != P2p.OFF && !setting.nvlsOff())))
        .isEqualTo("off-nvls nvl default default-nvls nvl-nvls");
    assertThat(search(HGX, hangs(setting -> !setting.cuMemOff())))
        .isEqualTo("off-nvls nvl default default-nvls default-cumem off-nvls-cumem nvl-cumem");
    assertThat(search(PCIE, hangs(setting -> !setting.cuMemOff() || setting.p2p() != P2p.OFF)))
        .startsWith("off pix default (phb) (sys) default-cumem off-cumem");
  }

  @Test
  void itStopsAfterFiveHangsOrWhenTheProbeCannotGoOn() throws InterruptedException {
    assertThat(search(HGX, hangs(_ -> true)))
        .startsWith("off-nvls nvl default default-nvls default-cumem (default-nvls-cumem) (");
    assertThat(search(PCIE, _ -> Outcome.ABORTED)).isEqualTo("off");
  }

  @Test
  void whereNcclDoesNotStartOnlyTheSafestSettingIsTriedToo() throws InterruptedException {
    assertThat(search(HGX, hangs(_ -> true), _ -> false)).isEqualTo("off-nvls off-nvls-cumem");
    assertThat(search(PCIE, hangs(setting -> !setting.cuMemOff()), NcclSetting::cuMemOff))
        .startsWith("off off-cumem pix default (phb) (sys) default-cumem pix-cumem");
  }
}
