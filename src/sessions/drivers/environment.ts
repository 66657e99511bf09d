export type Environment = Record<string, string>;

/** What every driver sets, beneath the agent's own variables. */
export function sandboxDefaults(emptyFile: string, storagePath: string | undefined): Environment {
  return {
    // An agent must neither use the developer's profile by accident nor wait for a metadata service.
    AWS_CONFIG_FILE: emptyFile,
    AWS_SHARED_CREDENTIALS_FILE: emptyFile,
    AWS_EC2_METADATA_DISABLED: "true",
    PYTHONUNBUFFERED: "1",
    ...(storagePath && { AGENTCORE_EMU_SESSION_STORAGE: storagePath }),
  };
}
