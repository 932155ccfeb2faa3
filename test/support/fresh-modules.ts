// Test files share a process, so that the platforms' SDKs load once. Each still gets Crewline's own modules afresh.
import { afterAll, vi } from "vitest";

vi.resetModules();
afterAll(() => void vi.useRealTimers().restoreAllMocks().unstubAllEnvs());
