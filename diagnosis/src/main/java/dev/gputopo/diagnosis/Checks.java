package dev.gputopo.diagnosis;

import dev.gputopo.diagnosis.check.Check;
import dev.gputopo.diagnosis.check.fabric.CliqueChecks;
import dev.gputopo.diagnosis.check.gpu.FaultChecks;
import dev.gputopo.diagnosis.check.gpu.MachineChecks;
import dev.gputopo.diagnosis.check.gpu.P2pHangChecks;
import dev.gputopo.diagnosis.check.gpu.PlatformChecks;
import dev.gputopo.diagnosis.check.hang.RasChecks;
import dev.gputopo.diagnosis.check.hang.RecorderChecks;
import dev.gputopo.diagnosis.check.hang.StackChecks;
import dev.gputopo.diagnosis.check.hang.StallChecks;
import dev.gputopo.diagnosis.check.job.ContainerChecks;
import dev.gputopo.diagnosis.check.job.FirstCause;
import dev.gputopo.diagnosis.check.job.GroupChecks;
import dev.gputopo.diagnosis.check.job.UnexplainedFailure;
import dev.gputopo.diagnosis.check.job.WatchdogChecks;
import dev.gputopo.diagnosis.check.network.GidChecks;
import dev.gputopo.diagnosis.check.network.PairChecks;
import dev.gputopo.diagnosis.check.network.RdmaAccessChecks;
import dev.gputopo.diagnosis.check.network.TransportChecks;
import dev.gputopo.diagnosis.check.release.ReleaseChecks;
import dev.gputopo.diagnosis.check.settings.LayoutChecks;
import dev.gputopo.diagnosis.check.settings.SettingChecks;
import dev.gputopo.diagnosis.check.settings.ShmChecks;
import dev.gputopo.diagnosis.check.settings.VariableChecks;
import java.util.List;

/**
 * Lists every check. Findings of one level keep this order, so those from logs come before those
 * about the machine.
 */
final class Checks {
  static final List<Check> ALL =
      List.of(
          new PairChecks(),
          new FirstCause(),
          new RasChecks(),
          new RecorderChecks(),
          new StackChecks(),
          new WatchdogChecks(),
          new StallChecks(),
          new ContainerChecks(),
          new VariableChecks(),
          new SettingChecks(),
          new LayoutChecks(),
          new ShmChecks(),
          new RdmaAccessChecks(),
          new GroupChecks(),
          new TransportChecks(),
          new CliqueChecks(),
          new P2pHangChecks(),
          new GidChecks(),
          new PlatformChecks(),
          new ReleaseChecks(),
          new MachineChecks(),
          new FaultChecks(),
          new UnexplainedFailure());

  private Checks() {}
}
