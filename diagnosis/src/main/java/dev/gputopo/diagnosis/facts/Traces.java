package dev.gputopo.diagnosis.facts;

import dev.gputopo.diagnosis.read.ras.RasReport;
import dev.gputopo.diagnosis.read.recorder.FlightRecords;
import java.util.List;

/**
 * What shows where a job's ranks stand, apart from its logs.
 *
 * @param ras the samples of NCCL's RAS service, oldest first
 * @param asked whether the command tried to query RAS, even if it got no answer
 */
public record Traces(List<RasReport> ras, FlightRecords dumps, boolean asked) {
  public static final Traces NONE = new Traces(List.of(), new FlightRecords(), false);
}
