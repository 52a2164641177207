# A run of TestAVersion1TapeStillReplays that once failed.
v1:700,z2,800,900,999
