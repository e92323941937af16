namespace KerasCompat;

/// <summary>
/// Guesses the order for a folder that has no record of it. A signature does not order its inputs and
/// outputs, but the function that Keras saves beside it does.
/// </summary>
internal sealed class KerasOrder(Proto objects, GraphDef graph)
{
    // Fields of SavedObjectGraph, SavedObject, ObjectReference, SavedFunction and SavedConcreteFunction.
    private const int ObjectField = 1, TracesField = 2;
    private const int ChildField = 1, FunctionField = 6;
    private const int ChildNumberField = 1, ChildNameField = 2;
    private const int TraceNameField = 1;
    private const int ArgumentsField = 3;

    // Fields of StructuredValue and its parts.
    private const int SpecField = 33, ListField = 51, TupleField = 52, DictionaryField = 53, ItemField = 1, SpecNameField = 1;
    private const int DeepestNest = 32;

    private string? WholeModel => Trace("serve") ?? Trace("_default_save_signature");

    /// <summary>The names in the model's order, or null if the folder does not say.</summary>
    public string[]? OfInputs(string[] names)
    {
        string[] order = WholeModel is string trace ? [.. SpecNames(objects.Entry(TracesField, trace).Child(ArgumentsField), 0)] : [];
        return order.Length == names.Length && order.ToHashSet().SetEquals(names) ? order : null;
    }

    /// <summary>The names in the model's order, or else sorted.</summary>
    public string[] OfOutputs(string signature, string[] names)
    {
        // The export of release 0.1 traces the model twice, to the same nodes: for its own structure, and for a dictionary, which is sorted.
        string[] sorted = [.. names.Order(StringComparer.Ordinal)], inOrder = Sources(WholeModel), byName = Sources(Trace(signature));
        return byName.Length == names.Length && byName.Order().SequenceEqual(inOrder.Order())
            ? [.. sorted.Index().OrderBy(name => Array.IndexOf(inOrder, byName[name.Index])).Select(name => name.Item)]
            : [.. sorted.OrderBy(name => name.StartsWith("output_", StringComparison.Ordinal) ? name.Length : 0)]; // output_2, then output_10
    }

    private static IEnumerable<string> SpecNames(Proto value, int depth)
    {
        IEnumerable<Proto> items =
        [
            .. value.Child(ListField).Children(ItemField),
            .. value.Child(TupleField).Children(ItemField),
            .. value.Child(DictionaryField).Entries(ItemField).OrderBy(entry => entry.Key, StringComparer.Ordinal).Select(entry => entry.Value),
        ];
        return value.Children(SpecField).Select(spec => spec.Text(SpecNameField))
            .Concat(depth < DeepestNest ? items.SelectMany(item => SpecNames(item, depth + 1)) : []);
    }

    /// <summary>The function behind an attribute of the saved object.</summary>
    private string? Trace(string attribute) =>
        objects.Children(ObjectField).FirstOrDefault()?.Children(ChildField).FirstOrDefault(child => child.Text(ChildNameField) == attribute) is Proto found
            ? objects.Children(ObjectField).ElementAtOrDefault((int)found.Number(ChildNumberField))?.Child(FunctionField).Texts(TraceNameField).FirstOrDefault()
            : null;

    /// <summary>What each result of a function is, behind the Identity that returns it.</summary>
    private string[] Sources(string? trace) =>
        trace is not null && graph.Functions.TryGetValue(trace, out FunctionDef? function)
            ? [.. function.Results.Select(result => function.Nodes.FirstOrDefault(node => node.Name == NodeDef.Producer(result))?.Inputs.FirstOrDefault() ?? result)]
            : [];
}
