logLevel: warn
