/** Checks of the NVLink fabric and of IMEX. */
@NullMarked
package dev.gputopo.diagnosis.check.fabric;

import org.jspecify.annotations.NullMarked;
