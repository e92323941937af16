namespace KerasCompat;

/// <summary>
/// Reads the part of a GraphDef that lies between some inputs and outputs. Its weights must be constants.
/// What is wrong with the file throws <see cref="InvalidDataException"/>.
/// </summary>
internal static class FrozenGraph
{
    private const int MostListed = 10;

    public static TensorFlowModel Read(string path, string[]? inputs, string[]? outputs, bool safeMode)
    {
        GraphDef whole = new(Proto.Parse(File.ReadAllBytes(path), "It"));
        outputs = outputs is [_, ..] ? outputs : Ends(whole);
        Endpoint[] fetched = outputs.Length > 0 ? Endpoints(whole, outputs) : throw new InvalidDataException("No node of it is plainly an output. Pass outputs");
        Endpoint[] fed = Endpoints(whole, Complete(whole, inputs, outputs));

        string[] fillers = [.. whole.Nodes.Values.Where(FillsTable).Select(node => node.Name)];
        GraphDef graph = whole.With(whole.Needed([.. inputs ?? [], .. outputs, .. fillers], []));
        if (safeMode)
        {
            graph.CheckStaysInside();
        }

        byte[] bytes = graph.ToArray();
        return new(graph, fed, fetched, bytes.Length) { FrozenGraph = bytes, Initializers = fillers, InputsAreOrdered = inputs is not null };
    }

    /// <summary>The inputs that were given, if they are enough, or else the placeholders that the outputs need.</summary>
    private static string[] Complete(GraphDef graph, string[]? inputs, string[] outputs)
    {
        List<NodeDef> needed = graph.Needed(outputs, Endpoints(graph, inputs ?? []).Select(input => input.Tensor));
        if (needed.Find(node => node.IsVariable) is NodeDef variable)
        {
            throw new InvalidDataException(
                $"It is not frozen: it holds no value for the variable {variable.Name}. Serve its SavedModel, or freeze it with its checkpoint");
        }

        string[] unfed = Placeholders(needed);
        return inputs is null ? (unfed.Length > 0 ? unfed : Names(needed.Where(node => node.Op == "PlaceholderWithDefault")))
            : unfed.Length == 0 ? inputs
            : throw new InvalidDataException($"Its outputs also need the inputs {Listed(unfed)}");
    }

    private static Endpoint[] Endpoints(GraphDef graph, string[] names)
    {
        Endpoint[] endpoints = Array.ConvertAll(names, name => graph.Nodes.ContainsKey(NodeDef.Producer(Arguments.Required(name)))
            ? new Endpoint(name, name.Contains(':') ? name : $"{name}:0")
            : throw new InvalidDataException(
                $"It has no node \"{name}\". It starts at {Listed(Placeholders(graph.Nodes.Values))}, and ends at {Listed(Ends(graph))}"));
        return endpoints.DistinctBy(endpoint => endpoint.Tensor).Count() == names.Length
            ? endpoints
            : throw new InvalidDataException($"A tensor is named twice in {Listed(names)}");
    }

    /// <summary>The nodes that compute a result that no other node uses.</summary>
    private static string[] Ends(GraphDef graph)
    {
        HashSet<string> used = [.. graph.Nodes.Values.SelectMany(node => node.Sources)];
        return [.. graph.Nodes.Values.Where(node => !used.Contains(node.Name) && GivesResult(node)).Select(node => node.Name)];
    }

    private static bool GivesResult(NodeDef node) =>
        node.Inputs.Any() && node.Op is not ("Assert" or "PlaceholderWithDefault") && !node.Op.EndsWith("Summary", StringComparison.Ordinal) && !FillsTable(node);

    private static bool FillsTable(NodeDef node) =>
        node.Op.StartsWith("InitializeTable", StringComparison.Ordinal) || node.Op.StartsWith("LookupTableImport", StringComparison.Ordinal);

    private static string[] Placeholders(IEnumerable<NodeDef> nodes) => Names(nodes.Where(node => node.Op is "Placeholder" or "PlaceholderV2"));

    private static string[] Names(IEnumerable<NodeDef> nodes) => [.. nodes.Select(node => node.Name).Order(StringComparer.Ordinal)];

    private static string Listed(string[] names) => $"[{string.Join(", ", names.Take(MostListed))}{(names.Length > MostListed ? ", ..." : "")}]";
}
