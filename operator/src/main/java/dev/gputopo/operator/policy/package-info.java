/** A GpuTopologyPolicy as planning reads it, with its defaults filled in. */
@NullMarked
package dev.gputopo.operator.policy;

import org.jspecify.annotations.NullMarked;
