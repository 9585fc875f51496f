package dev.gputopo.diagnosis.check.job;

import static dev.gputopo.diagnosis.TestPods.rank;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.Hits;
import dev.gputopo.diagnosis.facts.JobFacts;
import dev.gputopo.diagnosis.facts.LogFacts;
import dev.gputopo.diagnosis.facts.RankFacts;
import dev.gputopo.diagnosis.result.Finding;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupChecksTest {
  private static final String RUNNING = "'phase':'Running'";

  private static List<Finding> found(RankFacts... ranks) {
    return run(new GroupChecks(), JobFacts.ofJob(List.of(ranks), LogFacts.none(), List.of()));
  }

  private static List<Finding> alone(RankFacts pod) {
    return run(
        new ContainerChecks(), JobFacts.ofPod(pod, "", List.of(pod), LogFacts.none(), List.of()));
  }

  private static List<Finding> run(Check check, JobFacts facts) {
    var hits = new Hits();
    check.run(facts, hits);
    return hits.all().stream().map(hit -> hit.finding(facts)).toList();
  }

  private static String ended(String state, String reason, int second) {
    return "'phase':'Running','containerStatuses':[{'name':'main','state':{'running':{}},'%s':{'terminated':{'exitCode':137,'reason':'%s','finishedAt':'2026-01-02T10:00:%02dZ'}}}]"
        .formatted(state, reason, second);
  }

  @Test
  void ranksThatAreAlikeInOneCliqueRaiseNothing() {
    assertThat(
            found(rank("a", "gb200-rack-a", "", RUNNING), rank("b", "gb200-rack-a", "", RUNNING)))
        .isEmpty();
  }

  @Test
  void aJobSplitOverCliquesIsAProblem() {
    assertThat(
            found(rank("a", "gb200-rack-a", "", RUNNING), rank("b", "gb200-rack-b", "", RUNNING)))
        .singleElement()
        .matches(Finding::needsAction)
        .satisfies(
            one -> assertThat(one.cause()).startsWith("the job's 2 ranks are in 2 NVLink cliques"));
  }

  @Test
  void aDifferenceNeedsActionOnlyWhereRanksMustAgree() {
    List<Finding> found =
        found(
            rank(
                "a",
                "hgx-h100",
                "{'name':'NCCL_ALGO','value':'Ring'},{'name':'NCCL_DEBUG','value':'INFO'}",
                RUNNING),
            rank("b", "hgx-h100", "", RUNNING));
    assertThat(found)
        .extracting(Finding::level)
        .containsExactly(Finding.Level.PROBLEM, Finding.Level.NOTE);
    assertThat(found.getFirst().cause())
        .startsWith("NCCL_ALGO differs")
        .endsWith("Ring (a); unset (b)");
  }

  @Test
  void aPendingRankIsNamedWithItsReason() {
    RankFacts unschedulable =
        rank(
            "b",
            "",
            "",
            "'phase':'Pending','conditions':[{'type':'PodScheduled','message':'0/2 nodes are"
                + " available'}]");
    RankFacts pulling =
        rank(
            "c",
            "hgx-h100",
            "",
            "'phase':'Pending','containerStatuses':[{'state':{'waiting':{'reason':'ImagePullBackOff'}}}]");
    assertThat(found(rank("a", "hgx-h100", "", RUNNING), unschedulable, pulling))
        .allMatch(Finding::needsAction)
        .extracting(one -> one.subject() + ": " + one.cause())
        .satisfiesExactly(
            text -> assertThat(text).startsWith("pod b: ").contains("0/2 nodes are available"),
            text -> assertThat(text).startsWith("pod c: ").contains("ImagePullBackOff"));
    assertThat(found(rank("a", "", "", ""), rank("b", "", "", "")))
        .isNotEmpty()
        .noneMatch(Finding::needsAction);
  }

  @Test
  void theRankThatFailedFirstIsNamed() {
    assertThat(
            found(
                rank("a", "hgx-h100", "", ended("state", "Error", 30)),
                rank("b", "hgx-h100", "", ended("lastState", "OOMKilled", 5))))
        .singleElement()
        .satisfies(
            one -> {
              assertThat(one.subject()).isEqualTo("pod b");
              assertThat(one.cause()).contains("before 1 other rank", "137 (OOMKilled)");
              assertThat(one.next()).contains("memory limit");
            });
  }

  @Test
  void aContainerThatRunsAgainIsOnlyNoted() {
    assertThat(alone(rank("a", "hgx-h100", "", ended("lastState", "Error", 5))))
        .extracting(Finding::level)
        .containsExactly(Finding.Level.NOTE);
    assertThat(alone(rank("a", "hgx-h100", "", "'phase':'Failed','reason':'Evicted'")))
        .extracting(Finding::cause)
        .containsExactly("the pod failed: Evicted");
  }
}
