/** As `performance.now()`, whose modules take a twentieth of a short run to load. */
export const getUptimeMs = (): number => 1000 * process.uptime();
