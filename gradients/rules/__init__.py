"""The built-in rules, a file to a family. Importing a family adds its rules to the table."""
