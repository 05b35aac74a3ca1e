"""The steps of EoH, PartEvo and plain sampling."""
