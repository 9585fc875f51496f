/** Reads the reports of NCCL's RAS service. */
@NullMarked
package dev.gputopo.diagnosis.read.ras;

import org.jspecify.annotations.NullMarked;
