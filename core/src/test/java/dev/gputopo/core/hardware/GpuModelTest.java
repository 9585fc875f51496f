package dev.gputopo.core.hardware;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuModelTest {
  @ParameterizedTest
  @CsvSource({
    "NVIDIA L40S-48C, true",
    "GRID A100D-80C, true",
    "NVIDIA A10-24Q, true",
    "NVIDIA H100XM-1-10C, true",
    "NVIDIA RTX Pro 6000 Blackwell DC-96Q, true",
    "NVIDIA L40S, false",
    "NVIDIA A100-SXM4-80GB, false",
    "NVIDIA RTX PRO 6000 Blackwell Max-Q, false",
    "Tesla V100-PCIE-16GB, false"
  })
  void aVgpuIsToldByItsProfile(String name, boolean vgpu) {
    assertThat(GpuModel.isVgpu(name)).isEqualTo(vgpu);
  }
}
