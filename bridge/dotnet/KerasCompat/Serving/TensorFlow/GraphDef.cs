using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>TensorFlow's GraphDef: top-level nodes, and the functions that they call.</summary>
internal sealed partial class GraphDef
{
    private const int NodeField = 1, LibraryField = 2, VersionsField = 4, FunctionField = 1;

    private readonly Proto message;

    public GraphDef(Proto message)
    {
        this.message = message;
        Nodes = ByName(message.Children(NodeField).Select(node => new NodeDef(node)), node => node.Name);
        Functions = ByName(message.Child(LibraryField).Children(FunctionField).Select(body => new FunctionDef(body)), function => function.Name);
    }

    public IReadOnlyDictionary<string, NodeDef> Nodes { get; }

    public IReadOnlyDictionary<string, FunctionDef> Functions { get; }

    public static InvalidDataException Unsafe(string cause) => new($"{cause}. If you trust the model, pass safeMode: false");

    /// <summary>A check for accidents more than a sandbox.</summary>
    public void CheckStaysInside()
    {
        foreach (NodeDef node in Nodes.Values.Concat(Functions.Values.SelectMany(function => function.Nodes)))
        {
            if (ReachesOutside().IsMatch(node.Op) || (node.Op == "PrintV2" && node.Text("output_stream").Contains("://", StringComparison.Ordinal)))
            {
                throw Unsafe($"The graph has the op {node.Op}, which reaches outside the model");
            }
        }
    }

    /// <summary>The top-level nodes that run when these tensors are fetched, and those others are fed.</summary>
    public List<NodeDef> Needed(IEnumerable<string> fetched, IEnumerable<string> fed)
    {
        List<NodeDef> needed = [];
        HashSet<string> seen = [.. fed.Select(NodeDef.Producer)];
        Stack<string> waiting = new(fetched.Select(NodeDef.Producer));
        while (waiting.TryPop(out string? name))
        {
            if (seen.Add(name) && Nodes.TryGetValue(name, out NodeDef? node))
            {
                needed.Add(node);
                node.Sources.ToList().ForEach(waiting.Push);
            }
        }

        return needed;
    }

    /// <summary>A graph of only these nodes.</summary>
    public GraphDef With(IEnumerable<NodeDef> nodes) =>
        new(nodes.Aggregate(new Proto(), (graph, node) => graph.Add(NodeField, node.Unplaced()))
            .Add(LibraryField, message.Child(LibraryField)).Add(VersionsField, message.Child(VersionsField)));

    public byte[] ToArray() => message.ToArray();

    [GeneratedRegex(Facts.UnsafeOps)]
    private static partial Regex ReachesOutside();

    private static Dictionary<string, T> ByName<T>(IEnumerable<T> items, Func<T, string> name) => items.DistinctBy(name).ToDictionary(name);
}

/// <summary>TensorFlow's FunctionDef.</summary>
internal sealed class FunctionDef(Proto message)
{
    private const int SignatureField = 1, NodeField = 3, ReturnField = 4;
    private const int NameField = 1, ArgumentField = 2, ResultField = 3;
    private const int KeyField = 1, ValueField = 2;

    public string Name { get; } = message.Child(SignatureField).Text(NameField);

    public IReadOnlyList<NodeDef> Nodes { get; } = [.. message.Children(NodeField).Select(node => new NodeDef(node))];

    public IEnumerable<string> Arguments => Names(ArgumentField);

    /// <summary>The tensor behind each result.</summary>
    public IEnumerable<string> Results =>
        Names(ResultField).Select(name => message.Children(ReturnField).FirstOrDefault(entry => entry.Text(KeyField) == name)?.Text(ValueField) ?? "");

    public void RenameTensors(Func<string, string> rename)
    {
        foreach (NodeDef node in Nodes)
        {
            node.RenameInputs(rename);
        }

        foreach (Proto entry in message.Children(ReturnField))
        {
            entry.ChangeTexts(ValueField, rename);
        }
    }

    private IEnumerable<string> Names(int list) => message.Child(SignatureField).Children(list).Select(argument => argument.Text(NameField));
}

/// <summary>TensorFlow's NodeDef.</summary>
internal sealed class NodeDef(Proto message)
{
    private const int NameField = 1, OpField = 2, InputField = 3, DeviceField = 4, AttributeField = 5;
    private const int TextField = 2, TypeField = 6, TensorField = 8, FunctionField = 10;

    public string Name { get; } = message.Text(NameField);

    public string Op => message.Text(OpField);

    /// <summary>Without the inputs that only order execution.</summary>
    public IEnumerable<string> Inputs => message.Texts(InputField).Where(input => !input.StartsWith('^'));

    /// <summary>The nodes that must run before it.</summary>
    public IEnumerable<string> Sources => message.Texts(InputField).Select(input => Producer(input.TrimStart('^')));

    public bool IsVariable => Op is "VarHandleOp" or "VariableV2" or "Variable";

    /// <summary>The node that gives a tensor such as <c>dense/MatMul:0</c>.</summary>
    public static string Producer(string tensor) => tensor.Split(':')[0];

    public string Text(string attribute) => message.Entry(AttributeField, attribute).Text(TextField);

    public long Type(string attribute) => message.Entry(AttributeField, attribute).Number(TypeField);

    /// <summary>The functions that it calls.</summary>
    public IEnumerable<string> Callees() =>
        message.Entries(AttributeField).SelectMany(attribute => attribute.Value.Children(FunctionField)).Select(function => function.Text(NameField));

    /// <summary>Drops its device, and its wish to run beside other nodes, which may be gone.</summary>
    public Proto Unplaced()
    {
        message.Remove(DeviceField).RemoveEntry(AttributeField, "_class");
        return message;
    }

    public void RenameInputs(Func<string, string> rename) => message.ChangeTexts(InputField, rename);

    public void BecomeConstant(NDArray value)
    {
        const int TensorTypeField = 1, TensorShapeField = 2, TensorContentField = 4, AxisField = 2, LengthField = 1;
        int type = TensorFlowTensor.CodeOf(value.DType);
        Proto shape = value.Layout.Dimensions.Aggregate(new Proto(), (axes, length) => axes.Add(AxisField, new Proto().Add(LengthField, length)));
        Proto tensor = new Proto().Add(TensorTypeField, type).Add(TensorShapeField, shape).Add(TensorContentField, TensorFlowTensor.BytesOf(value).ToArray());
        message.Remove(OpField).Remove(InputField).Remove(AttributeField)
            .Add(OpField, "Const")
            .AddEntry(AttributeField, "dtype", new Proto().Add(TypeField, type))
            .AddEntry(AttributeField, "value", new Proto().Add(TensorField, tensor));
    }
}
