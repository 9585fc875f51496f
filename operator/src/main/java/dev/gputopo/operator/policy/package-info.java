/** The GpuTopologyPolicy resource. Its CRD is generated from these types. */
@NullMarked
package dev.gputopo.operator.policy;

import org.jspecify.annotations.NullMarked;
