/** Checks of a machine's GPUs, links and PCIe. */
@NullMarked
package dev.gputopo.diagnosis.check.gpu;

import org.jspecify.annotations.NullMarked;
