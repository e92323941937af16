using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>An input or output of a signature, and its tensor in the graph.</summary>
internal sealed record Endpoint(TensorSpec Spec, string Tensor);

/// <summary>
/// One signature of a SavedModel, read and checked before TensorFlow sees it. What is wrong with the
/// folder throws <see cref="InvalidDataException"/>.
/// </summary>
internal sealed partial class SavedModelFolder
{
    public const string GraphFile = "saved_model.pb";

    private const string DefaultSignature = "serving_default";

    // Fields of SavedModel, MetaGraphDef, MetaInfoDef, AssetFileDef, SignatureDef, TensorInfo and TensorShapeProto.
    private const int MetaGraphField = 2;
    private const int InfoField = 1, GraphField = 2, SignatureField = 5, AssetField = 6, ObjectsField = 7;
    private const int TagField = 4;
    private const int AssetNameField = 2;
    private const int InputField = 1, OutputField = 2;
    private const int TensorNameField = 1, TypeField = 2, ShapeField = 3;
    private const int AxisField = 2, UnknownRankField = 3, LengthField = 1;

    public SavedModelFolder(string path, string? signature, bool safeMode)
    {
        Location = Path.TrimEndingDirectorySeparator(Path.GetFullPath(path));
        FileInfo graphFile = new(Path.Combine(Location, GraphFile));
        FileInfo[] variables = [.. Contents("variables").OfType<FileInfo>()];
        if (!graphFile.Exists)
        {
            throw new InvalidDataException(
                $"It is not a folder with a {GraphFile}. Open a .keras or .h5 file with Model.Load, then call Export or ToPredictor");
        }

        if (safeMode)
        {
            CheckLinks([graphFile, .. Contents("variables"), .. Contents("assets")]);
        }

        Proto metaGraph = ReadMetaGraph(graphFile);
        Tags = [.. metaGraph.Child(InfoField).Texts(TagField)];
        Graph = new(metaGraph.Child(GraphField));
        if (safeMode)
        {
            CheckStaysInside(metaGraph);
        }

        // TensorFlow would load it, and fail at the first call.
        if (Graph.Nodes.Values.Any(node => node.Op is "VarHandleOp" or "VariableV2") && !variables.Any(file => file.Name == "variables.index"))
        {
            throw new InvalidDataException("Its variables are missing");
        }

        WeightBytes = graphFile.Length + variables.Sum(file => (file.ResolveLinkTarget(true) as FileInfo ?? file).Length);
        (signature, Proto definition) = Choose(metaGraph, signature);
        string[] inputs = [.. definition.Entries(InputField).Select(entry => entry.Key).Order(StringComparer.Ordinal)];
        KerasOrder order = new(metaGraph.Child(ObjectsField), Graph);
        string[]? orderedInputs = order.OfInputs(inputs);
        string[] outputs = order.OfOutputs(signature, [.. definition.Entries(OutputField).Select(entry => entry.Key)]);
        IsFromKeras = orderedInputs is not null;
        Inputs = Array.ConvertAll(orderedInputs ?? inputs, name => ReadEndpoint(name, definition.Entry(InputField, name)));
        Outputs = outputs.Length > 0
            ? Array.ConvertAll(outputs, name => ReadEndpoint(name, definition.Entry(OutputField, name)))
            : throw new InvalidDataException($"The signature \"{signature}\" has no outputs");
    }

    public string Location { get; }

    public string[] Tags { get; }

    public GraphDef Graph { get; }

    public Endpoint[] Inputs { get; }

    public Endpoint[] Outputs { get; }

    /// <summary>Whether the inputs have an order, and a first axis that counts the examples.</summary>
    public bool IsFromKeras { get; }

    /// <summary>An upper bound, since it counts the graph too.</summary>
    public long WeightBytes { get; }

    /// <summary>Whether a call may change what the next one gives, as in a stateful LSTM.</summary>
    public bool KeepsState =>
        Graph.Functions.Values.Where(function => !function.Name.Contains("_traced_restore", StringComparison.Ordinal))
            .SelectMany(function => function.Nodes).Any(node => ChangesState().IsMatch(node.Op));

    // The same ops as in keras_compat/files/saved_model.py: a check for accidents more than a sandbox.
    [GeneratedRegex(
        "^(ReadFile|WriteFile|MatchingFiles.*|ImmutableConst|.*PyFunc.*|.*Reader(V2)?|Debug.*Identity.*"
        + "|(TextLine|TFRecord|FixedLengthRecord|CSV|Sql|Load|Save|Snapshot|DataService)Dataset.*"
        + "|DatasetToTFRecord|CreateSummary.*Writer|.*Rpc.*)$")]
    private static partial Regex ReachesOutside();

    [GeneratedRegex("^(Assign|ResourceScatter|ResourceStridedSliceAssign|LookupTable(Insert|Remove)|Rng)")]
    private static partial Regex ChangesState();

    private static InvalidDataException Unsafe(string cause) => new($"{cause}. If you trust the folder, pass safeMode: false");

    private static Proto ReadMetaGraph(FileInfo file)
    {
        Proto[] graphs = file.Length <= Array.MaxLength ? [.. Proto.Parse(File.ReadAllBytes(file.FullName)).Children(MetaGraphField)] : [];
        return (graphs is [Proto only] ? only : graphs.FirstOrDefault(graph => graph.Child(InfoField).Texts(TagField).SequenceEqual(["serve"])))
            ?? throw new InvalidDataException($"{GraphFile} holds no graph to serve");
    }

    private static (string Name, Proto Definition) Choose(Proto metaGraph, string? wanted)
    {
        string[] names =
            [.. metaGraph.Entries(SignatureField).Select(entry => entry.Key).Where(key => !key.StartsWith("__saved_model_", StringComparison.Ordinal)).Order()];
        string name = wanted ?? (names is [string only] ? only : DefaultSignature);
        return names.Contains(name)
            ? (name, metaGraph.Entry(SignatureField, name))
            : throw new InvalidDataException($"It has no signature \"{name}\". It has: [{string.Join(", ", names)}]");
    }

    private static Endpoint ReadEndpoint(string name, Proto info)
    {
        Proto shape = info.Child(ShapeField);
        long[] lengths = [.. shape.Children(AxisField).Select(axis => axis.Number(LengthField))];
        if (NativeTensor.TypeOf(info.Number(TypeField)) is not DType dtype || info.Text(TensorNameField) == "" || lengths.Any(n => n is < -1 or > int.MaxValue))
        {
            throw new InvalidDataException($"\"{name}\" is not a dense tensor of numbers, bools or strings");
        }

        Shape? known = shape.Number(UnknownRankField) != 0 ? null : new(Array.ConvertAll(lengths, length => (int)length));
        return new(new(name, dtype, known), info.Text(TensorNameField));
    }

    /// <summary>A subfolder and all that it holds, short of what lies behind a link to another folder.</summary>
    private IEnumerable<FileSystemInfo> Contents(string subfolder) =>
        new DirectoryInfo(Path.Combine(Location, subfolder)) is { Exists: true } folder
            ? [folder, .. folder.EnumerateFileSystemInfos().SelectMany(
                entry => entry is DirectoryInfo { LinkTarget: null } ? Contents(entry.FullName) : [entry])]
            : [];

    private void CheckLinks(FileSystemInfo[] entries)
    {
        foreach (FileSystemInfo entry in entries)
        {
            if (entry.ResolveLinkTarget(true)?.FullName.StartsWith(Location + Path.DirectorySeparatorChar, StringComparison.Ordinal) == false)
            {
                throw Unsafe($"{entry.Name} is a link that leads outside the folder");
            }
        }
    }

    private void CheckStaysInside(Proto metaGraph)
    {
        foreach (NodeDef node in Graph.AllNodes)
        {
            if (ReachesOutside().IsMatch(node.Op) || (node.Op == "PrintV2" && node.Text("output_stream").Contains("://", StringComparison.Ordinal)))
            {
                throw Unsafe($"The graph has the op {node.Op}, which reaches outside the model");
            }
        }

        foreach (string asset in metaGraph.Children(AssetField).Select(asset => asset.Text(AssetNameField)))
        {
            if (Path.IsPathRooted(asset) || asset.Split('/', '\\').Contains(".."))
            {
                throw Unsafe($"The asset {asset} is outside the folder");
            }
        }
    }
}
