namespace KerasCompat;

/// <summary>
/// Reads one signature of a SavedModel, and checks the folder before TensorFlow sees it. What is wrong with the
/// folder throws <see cref="InvalidDataException"/>.
/// </summary>
internal static class SavedModelFolder
{
    public const string GraphFile = "saved_model.pb";

    private const string DefaultSignature = "serving_default", OrderRecord = "assets.extra/keras_compat.json";

    // Fields of SavedModel, MetaGraphDef, MetaInfoDef, AssetFileDef, SignatureDef, TensorInfo and TensorShapeProto.
    private const int MetaGraphField = 2;
    private const int InfoField = 1, GraphField = 2, SignatureField = 5, AssetField = 6, ObjectsField = 7;
    private const int TagField = 4;
    private const int AssetNameField = 2;
    private const int InputField = 1, OutputField = 2;
    private const int TensorNameField = 1, TypeField = 2, ShapeField = 3;
    private const int AxisField = 2, UnknownRankField = 3, LengthField = 1;

    public static TensorFlowModel Read(string path, string? wantedSignature, bool safeMode)
    {
        string folder = Path.TrimEndingDirectorySeparator(Path.GetFullPath(path));
        FileInfo graphFile = FindGraphFile(folder);
        FileSystemInfo[] variables = [.. Contents(Path.Combine(folder, "variables"))], assets = [.. Contents(Path.Combine(folder, "assets"))];
        if (safeMode)
        {
            CheckLinks(folder, [graphFile, .. variables, .. assets, .. Contents(Path.Combine(folder, "assets.extra"))]);
        }

        Proto metaGraph = ReadMetaGraph(graphFile);
        GraphDef graph = new(metaGraph.Child(GraphField));
        if (safeMode)
        {
            graph.CheckStaysInside();
            CheckAssets(metaGraph);
        }

        // TensorFlow would load it, and fail at the first call.
        if (graph.Nodes.Values.Any(node => node.IsVariable) && !variables.Any(file => file.Name == "variables.index"))
        {
            throw new InvalidDataException("Its variables are missing");
        }

        (string signature, Proto definition) = Choose(metaGraph, wantedSignature);
        string[] inputs = Keys(definition, InputField), outputs = Keys(definition, OutputField);
        if (outputs.Length == 0)
        {
            throw new InvalidDataException($"The signature \"{signature}\" has no outputs");
        }

        Recorded? record = ReadRecord(folder);
        Recorded? order = signature == DefaultSignature && record?.Describes(inputs, outputs) == true ? record : null;
        KerasOrder guess = new(metaGraph.Child(ObjectsField), graph);
        string[]? orderedInputs = order?.Inputs ?? guess.OfInputs(inputs);
        return new(
            graph,
            Array.ConvertAll(orderedInputs ?? inputs, name => ReadEndpoint(name, definition.Entry(InputField, name))),
            Array.ConvertAll(order?.Outputs ?? guess.OfOutputs(signature, outputs), name => ReadEndpoint(name, definition.Entry(OutputField, name))),
            LengthIfReadable(graphFile) + variables.OfType<FileInfo>().Sum(LengthIfReadable))
        {
            Folder = folder,
            Signature = signature,
            Tags = TagsOf(metaGraph),
            InputsAreOrdered = orderedInputs is not null,
            HasRows = orderedInputs is not null,
            ClassNames = record?.ClassNames,
            Metadata = order?.Metadata ?? [],
        };
    }

    /// <summary>Unlike File.Exists, listing the folder tells a missing file from a forbidden one.</summary>
    private static FileInfo FindGraphFile(string folder)
    {
        string[] names = [.. new DirectoryInfo(folder).EnumerateFiles().Select(file => file.Name).Order(StringComparer.Ordinal)];
        return names.Contains(GraphFile) ? new(Path.Combine(folder, GraphFile)) : throw new InvalidDataException($"It is not a folder with a {GraphFile}. " + (
            Array.Find(names, name => Path.GetExtension(name) is ".onnx" or ".pb") is string model ? $"To serve {model}, pass that file"
            : names.Contains(GraphFile + "txt") ? "Its graph is in text form: save it again with as_text=False"
            : names.Contains("model.json") ? "Convert a TensorFlow.js model with tensorflowjs_converter"
            : "Open a .keras or .h5 file with Model.Load, then call Export or ToPredictor"));
    }

    /// <summary>TensorFlow would report a forbidden file as a missing one.</summary>
    private static long LengthIfReadable(FileInfo file)
    {
        using FileStream stream = file.OpenRead();
        return stream.Length;
    }

    private static Proto ReadMetaGraph(FileInfo file)
    {
        Proto[] graphs = file.Length <= Array.MaxLength ? [.. Proto.Parse(File.ReadAllBytes(file.FullName), GraphFile).Children(MetaGraphField)] : [];

        // Of several, the plainest that is tagged for serving, or else an untagged one, as in TensorFlow Hub's modules.
        Proto? served = graphs.Where(graph => TagsOf(graph).Contains("serve")).MinBy(graph => TagsOf(graph).Length);
        return (graphs is [Proto only] ? only : served ?? Array.Find(graphs, graph => TagsOf(graph) is []))
            ?? throw new InvalidDataException($"{GraphFile} holds no graph to serve");
    }

    private static string[] TagsOf(Proto metaGraph) => [.. metaGraph.Child(InfoField).Texts(TagField)];

    private static Recorded? ReadRecord(string folder)
    {
        string path = Path.Combine(folder, OrderRecord);
        if (!File.Exists(path))
        {
            return null;
        }

        string json = File.ReadAllText(path);
        return (JsonNames.Read(json, "inputs"), JsonNames.Read(json, "outputs")) is (string[] inputs, string[] outputs)
            ? new(inputs, outputs, JsonNames.Read(json, "class_names"), JsonNames.Texts(json))
            : throw new InvalidDataException($"{OrderRecord} is truncated or damaged");
    }

    private static string[] Keys(Proto definition, int field) => [.. definition.Entries(field).Select(entry => entry.Key).Distinct().Order(StringComparer.Ordinal)];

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
        long[]? lengths = shape.Number(UnknownRankField) != 0 ? null : [.. shape.Children(AxisField).Select(axis => axis.Number(LengthField))];
        string tensor = info.Text(TensorNameField); // a sparse or ragged one has several
        return new(name, tensor, Endpoint.SpecOf(name, tensor == "" ? 0 : info.Number(TypeField), lengths));
    }

    /// <summary>A folder and all that it holds, short of what lies behind a link to another folder.</summary>
    private static IEnumerable<FileSystemInfo> Contents(string path) =>
        new DirectoryInfo(path) is { Exists: true } folder
            ? [folder, .. folder.EnumerateFileSystemInfos().SelectMany(
                entry => entry is DirectoryInfo { LinkTarget: null } ? Contents(entry.FullName) : [entry])]
            : [];

    private static void CheckLinks(string folder, FileSystemInfo[] entries)
    {
        foreach (FileSystemInfo entry in entries)
        {
            if (entry.ResolveLinkTarget(true)?.FullName.StartsWith(folder + Path.DirectorySeparatorChar, StringComparison.Ordinal) == false)
            {
                throw GraphDef.Unsafe($"{entry.Name} is a link that leads outside the folder");
            }
        }
    }

    private static void CheckAssets(Proto metaGraph)
    {
        foreach (string asset in metaGraph.Children(AssetField).Select(asset => asset.Text(AssetNameField)))
        {
            if (Path.IsPathRooted(asset) || asset.Split('/', '\\').Contains(".."))
            {
                throw GraphDef.Unsafe($"The asset {asset} is outside the folder");
            }
        }
    }

    /// <summary>What our export notes of its default signature.</summary>
    private sealed record Recorded(string[] Inputs, string[] Outputs, string[]? ClassNames, Dictionary<string, string> Metadata)
    {
        /// <summary>False where another tool has saved over the folder, and left the record behind.</summary>
        public bool Describes(string[] sortedInputs, string[] sortedOutputs) =>
            Inputs.Order(StringComparer.Ordinal).SequenceEqual(sortedInputs) && Outputs.Order(StringComparer.Ordinal).SequenceEqual(sortedOutputs);
    }
}
