"""The ops that safe mode refuses in a graph. C# reads this too, so it imports no TensorFlow."""

import re

# Ops that reach files, the network or Python. Every SavedModel saves and restores its variables,
# so those ops cannot be listed, and this is a check for accidents more than a sandbox.
# It must match a whole name, and keep to the syntax that Python and .NET share.
UNSAFE_OPS = re.compile(
    r"ReadFile|WriteFile|MatchingFiles.*|ImmutableConst|.*PyFunc.*|.*Reader(V2)?|Debug.*Identity.*"
    r"|(TextLine|TFRecord|FixedLengthRecord|CSV|Sql|Load|Save|Snapshot|DataService)Dataset.*"
    r"|DatasetToTFRecord|CreateSummary.*Writer|.*Rpc.*"
)
