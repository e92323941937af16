namespace KerasCompat;

/// <summary>TensorFlow's GraphDef: top-level nodes, and the functions that they call.</summary>
internal sealed class GraphDef
{
    private const int NodeField = 1, LibraryField = 2, FunctionField = 1;

    private readonly Proto message;

    public GraphDef(Proto message)
    {
        this.message = message;
        Nodes = ByName(message.Children(NodeField).Select(node => new NodeDef(node)), node => node.Name);
        Functions = ByName(message.Child(LibraryField).Children(FunctionField).Select(body => new FunctionDef(body)), function => function.Name);
    }

    public IReadOnlyDictionary<string, NodeDef> Nodes { get; }

    public IReadOnlyDictionary<string, FunctionDef> Functions { get; }

    public IEnumerable<NodeDef> AllNodes => Nodes.Values.Concat(Functions.Values.SelectMany(function => function.Nodes));

    public byte[] ToArray() => message.ToArray();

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
    private const int NameField = 1, OpField = 2, InputField = 3, AttributeField = 5;
    private const int TextField = 2, TypeField = 6, TensorField = 8, FunctionField = 10;

    public string Name { get; } = message.Text(NameField);

    public string Op => message.Text(OpField);

    /// <summary>Without the inputs that only order execution.</summary>
    public IEnumerable<string> Inputs => message.Texts(InputField).Where(input => !input.StartsWith('^'));

    /// <summary>The node that gives a tensor such as <c>dense/MatMul:0</c>.</summary>
    public static string Producer(string tensor) => tensor.Split(':')[0];

    public string Text(string attribute) => message.Entry(AttributeField, attribute).Text(TextField);

    public long Type(string attribute) => message.Entry(AttributeField, attribute).Number(TypeField);

    /// <summary>The functions that it calls.</summary>
    public IEnumerable<string> Callees() =>
        message.Entries(AttributeField).SelectMany(attribute => attribute.Value.Children(FunctionField)).Select(function => function.Text(NameField));

    public void RenameInputs(Func<string, string> rename) => message.ChangeTexts(InputField, rename);

    public void BecomeConstant(NDArray value)
    {
        const int TensorTypeField = 1, TensorShapeField = 2, TensorContentField = 4, AxisField = 2, LengthField = 1;
        int type = NativeTensor.CodeOf(value.DType);
        Proto shape = value.Layout.Dimensions.Aggregate(new Proto(), (axes, length) => axes.Add(AxisField, new Proto().Add(LengthField, length)));
        Proto tensor = new Proto().Add(TensorTypeField, type).Add(TensorShapeField, shape).Add(TensorContentField, NativeTensor.BytesOf(value).ToArray());
        message.Remove(OpField).Remove(InputField).Remove(AttributeField)
            .Add(OpField, "Const")
            .AddEntry(AttributeField, "dtype", new Proto().Add(TypeField, type))
            .AddEntry(AttributeField, "value", new Proto().Add(TensorField, tensor));
    }
}
