namespace KerasCompat;

/// <summary>
/// Turns the variables that a signature reads into constants. TensorFlow then folds normalization into
/// the weights, and oneDNN lays a matrix out once, where it lays a variable out on every call.
/// </summary>
internal sealed class Freezer
{
    // TensorFlow copies a graph, constants and all, many times over. Past this, that costs more than freezing gains.
    private const long MostBytes = 16 << 20;

    private readonly GraphDef graph;
    private readonly Dictionary<NodeDef, string> variableOfRead = [];
    private readonly Dictionary<FunctionDef, string?[]> variablesOfArguments = [];

    private Freezer(GraphDef graph) => this.graph = graph;

    /// <summary>The frozen graph, or null if it needs more than the values of variables: a table, say.</summary>
    public static byte[]? Freeze(TensorFlowModel model, TensorFlowSession restored)
    {
        Freezer freezer = new(model.Graph);
        bool canFreeze = model.WeightBytes <= MostBytes && model.Outputs.Select(output => NodeDef.Producer(output.Tensor)).Distinct().All(freezer.FollowCall);
        return canFreeze && freezer.ReplaceReads(restored) ? model.Graph.ToArray() : null;
    }

    /// <summary>A signature of TensorFlow 2 is one call, on placeholders and what the function captured.</summary>
    private bool FollowCall(string name)
    {
        if (graph.Nodes.GetValueOrDefault(name) is not { Op: "StatefulPartitionedCall" or "PartitionedCall" } call)
        {
            return false;
        }

        NodeDef?[] sources = [.. call.Inputs.Select(input => graph.Nodes.GetValueOrDefault(NodeDef.Producer(input)))];
        return sources.All(source => source?.Op is "Placeholder" or "Const" or "VarHandleOp")
            && FollowCallees(call, [.. sources.Select(source => source!.Op == "VarHandleOp" ? source.Name : null)]);
    }

    private bool FollowCallees(NodeDef call, string?[] variables) =>
        call.Callees().All(name => graph.Functions.TryGetValue(name, out FunctionDef? function) && FollowFunction(function, variables));

    private bool FollowFunction(FunctionDef function, string?[] variables)
    {
        if (!variablesOfArguments.TryAdd(function, variables))
        {
            return variablesOfArguments[function].SequenceEqual(variables); // one body cannot hold two sets of values
        }

        Dictionary<string, string?> bound = function.Arguments.Zip(variables).DistinctBy(pair => pair.First).ToDictionary();
        return function.Nodes.All(node => FollowNode(node, [.. node.Inputs.Select(bound.GetValueOrDefault)]));
    }

    private bool FollowNode(NodeDef node, string?[] variables) => node.Op switch
    {
        "ReadVariableOp" => variables is [string variable] && TensorFlowTensor.IsPlain(node.Type("dtype")) && variableOfRead.TryAdd(node, variable),
        "StatefulPartitionedCall" or "PartitionedCall" or "While" or "StatelessWhile" => FollowCallees(node, variables),
        "If" or "StatelessIf" => FollowCallees(node, [.. variables.Skip(1)]),

        // The name catches a handle that has come back out of a loop or a call.
        string op => variables.All(variable => variable is null)
            && !op.StartsWith("Resource", StringComparison.Ordinal) && !op.Contains("Variable", StringComparison.Ordinal),
    };

    private bool ReplaceReads(TensorFlowSession restored)
    {
        // A SavedModel has a top-level read of each variable.
        ILookup<string, string> readers = graph.Nodes.Values.Where(node => node.Op == "ReadVariableOp").ToLookup(node => node.Inputs.First(), node => node.Name);
        string[] variables = [.. variableOfRead.Values.Distinct()];
        if (variables.Length == 0 || !variables.All(readers.Contains))
        {
            return false;
        }

        Dictionary<string, NDArray> values = variables.Zip(restored.Fetch([.. variables.Select(variable => readers[variable].First())])).ToDictionary();
        if (variableOfRead.Values.Sum(variable => (long)TensorFlowTensor.BytesOf(values[variable]).Length) > MostBytes)
        {
            return false; // an unrolled loop reads each variable many times
        }

        foreach (FunctionDef function in variablesOfArguments.Keys)
        {
            Dictionary<string, string> renamed = [];
            foreach (NodeDef read in function.Nodes.Where(variableOfRead.ContainsKey))
            {
                read.BecomeConstant(values[variableOfRead[read]]);
                renamed[$"{read.Name}:value:0"] = $"{read.Name}:output:0";
            }

            function.RenameTensors(tensor => renamed.GetValueOrDefault(tensor, tensor));
        }

        return true;
    }
}
