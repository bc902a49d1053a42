package history

// VerbResume is the step that takes up a change which the cluster had refused.
const VerbResume = "resume"
