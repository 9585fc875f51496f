/** Asks a running job's NCCL for its status. */
@NullMarked
package dev.gputopo.cli.ras;

import org.jspecify.annotations.NullMarked;
