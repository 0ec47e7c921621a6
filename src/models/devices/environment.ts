/**
 * Turns off ONNX Runtime's telemetry, and TF32, which would change codes. Native code reads both from the real
 * environment, which only the main thread can set.
 */
export function setRuntimeEnvironment(): void {
  process.env.ORT_DISABLE_TELEMETRY = '1';
  process.env.NVIDIA_TF32_OVERRIDE = '0';
}
