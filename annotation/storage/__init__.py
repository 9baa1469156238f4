"""The database and the data folder as a whole: migrating, backing up and restoring."""
