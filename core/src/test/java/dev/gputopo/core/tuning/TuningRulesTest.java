package dev.gputopo.core.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.core.Machines;
import dev.gputopo.core.topology.NodeTopology;
import dev.gputopo.core.topology.P2pStatus;
import dev.gputopo.core.topology.PairTable;
import dev.gputopo.core.topology.PciePath;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuningRulesTest {
  private static Tuning decide(NodeTopology node, P2pTrust trust, int gpus) {
    return new TuningRules(trust, null, "HINT")
        .decide(NodeShape.of(node), gpus, new ModeChoice(Mode.AUTO, ""));
  }

  @ParameterizedTest
  @CsvSource({
    // links, other pairs, trust, k, profile, level, custom all-reduce
    "full,  OK,      VERIFIED, 8, NVLINK,         NVL, true",
    "full,  UNKNOWN, NEVER,    2, NVLINK,         NVL, true",
    "full,  FAIL,    REPORTED, 2, NO_P2P,         '',  false",
    "pairs, NO,      VERIFIED, 2, NVLINK_PARTIAL, NVL, true",
    "pairs, UNKNOWN, VERIFIED, 2, NVLINK_PARTIAL, NVL, true",
    "pairs, NO,      VERIFIED, 4, NVLINK_PARTIAL, NVL, false",
    "pairs, OK,      VERIFIED, 2, NVLINK_PARTIAL, NVL, false",
    "pairs, OK,      REPORTED, 2, NVLINK_PARTIAL, '',  true",
    "pairs, OK,      REPORTED, 4, NVLINK_PARTIAL, '',  false",
    "pairs, PASS,    VERIFIED, 2, NVLINK_PARTIAL, '',  true",
    "pairs, PASS,    NEVER,    2, NVLINK_PARTIAL, NVL, false",
    "cube,  NO,      VERIFIED, 4, NVLINK_PARTIAL, NVB, true",
    "cube,  NO,      VERIFIED, 8, NVLINK_PARTIAL, NVB, false",
    "none,  PASS,    VERIFIED, 2, PCIE_P2P,       PHB, true",
    "none,  OK,      REPORTED, 2, PCIE_P2P,       '',  true",
    "none,  OK,      VERIFIED, 2, NO_P2P,         '',  false",
    "none,  PASS,    NEVER,    2, NO_P2P,         '',  false",
    "none,  NO,      REPORTED, 2, NO_P2P,         '',  false",
    "none,  UNKNOWN, REPORTED, 2, NO_P2P,         '',  false"
  })
  void theTableHolds(
      String shape,
      P2pStatus p2p,
      P2pTrust trust,
      int gpus,
      Profile profile,
      String level,
      boolean on) {
    Function<PairTable.Pair, Integer> links =
        switch (shape) {
          case "full" -> _ -> 18;
          case "pairs" -> Machines::bridgedPairs;
          case "cube" -> Machines::cubeMesh;
          default -> _ -> 0;
        };
    Tuning tuning = decide(Machines.linked(8, links, p2p), trust, gpus);

    assertThat(tuning).isEqualTo(new Tuning(profile, level, on, tuning.reason()));
    assertThat(tuning.p2pDisabled()).isEqualTo(profile == Profile.NO_P2P);
  }

  @Test
  void verifiedP2pAcrossSocketsKeepsNcclsLevelUnlessThePolicyHasOne() {
    NodeTopology node = Machines.of(2, _ -> 0, _ -> P2pStatus.PASS, PciePath.SYS);
    var withLevel = new TuningRules(P2pTrust.VERIFIED, P2pLevel.SYS, "");

    assertThat(decide(node, P2pTrust.VERIFIED, 2).p2pLevel()).isEmpty();
    assertThat(withLevel.decide(NodeShape.of(node), 2, new ModeChoice(Mode.AUTO, "")).p2pLevel())
        .isEqualTo("SYS");
  }

  @Test
  void reportedTrustsSomePairsButNotAFailedProbe() {
    Function<P2pStatus, NodeTopology> node =
        other ->
            Machines.of(3, _ -> 0, pair -> pair.high() == 1 ? P2pStatus.OK : other, PciePath.PHB);

    assertThat(decide(node.apply(P2pStatus.NO), P2pTrust.REPORTED, 2).profile())
        .isEqualTo(Profile.PCIE_P2P);
    assertThat(decide(node.apply(P2pStatus.FAIL), P2pTrust.REPORTED, 2).profile())
        .isEqualTo(Profile.NO_P2P);
  }

  @Test
  void theReasonSaysHowToGetUnverifiedP2pBack() {
    assertThat(decide(Machines.sample("l40s-quad"), P2pTrust.VERIFIED, 2).reason())
        .contains("HINT");
    assertThat(decide(Machines.sample("rtx4090-pair"), P2pTrust.VERIFIED, 2).reason())
        .doesNotContain("HINT");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "'vendor':'amd','links':[[],[1]] | UNKNOWN",
        "'gpus':[{'index':0,'mig':true}],'links':[[]] | UNKNOWN",
        "'p2p':['','OK'] | UNKNOWN",
        "'p2p':['','NO'] | NO_P2P",
        "'links':[[],[0]],'fabric':{'state':'pending'} | NO_P2P",
        "'gpus':[{'index':0}],'links':[[]],'fabric':{'state':'ready','clique':'00000001-0000-0000-0000-000000000001.2'}"
            + " | NVLINK"
      })
  void vendorMigMissingLinksAndCliquesComeFirst(String fields, Profile expected) {
    assertThat(decide(Machines.stored(fields), P2pTrust.VERIFIED, 2).profile()).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "FORCE_ON,NVLINK,NVL,true",
    "FORCE_OFF,NO_P2P,'',false",
    "PCIE_P2P,PCIE_P2P,PHB,true"
  })
  void aModeIgnoresWhatWasDetected(Mode mode, Profile profile, String level, boolean on) {
    Tuning tuning =
        new TuningRules(P2pTrust.NEVER, null, "")
            .decide(NodeShape.SHARED, 2, new ModeChoice(mode, "me"));

    assertThat(tuning).isEqualTo(new Tuning(profile, level, on, "mode " + mode + " is set by me"));
  }

  @ParameterizedTest
  @CsvSource({
    // node, pod, container, policy, winner
    "FORCE_OFF, FORCE_ON,  FORCE_ON,  FORCE_ON,  FORCE_OFF",
    "FORCE_ON,  PCIE_P2P,  FORCE_OFF, FORCE_OFF, PCIE_P2P",
    "FORCE_ON,  AUTO,      PCIE_P2P,  FORCE_OFF, PCIE_P2P",
    "FORCE_ON,  AUTO,      AUTO,      FORCE_OFF, FORCE_ON",
    "AUTO,      AUTO,      AUTO,      FORCE_OFF, FORCE_OFF"
  })
  void theStrongestOverrideWins(Mode node, Mode pod, Mode container, Mode policy, Mode winner) {
    assertThat(ModeChoice.among(node, pod, container, policy).mode()).isEqualTo(winner);
  }
}
