package crash

// Words returns what a log line says, without the time, the level and the fields around it.
func Words(line string) string { return message(line) }
