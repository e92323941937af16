using System.Text;
using static KerasCompat.ProtoReader;

namespace KerasCompat;

/// <summary>
/// What serving must know of an ONNX file before ONNX Runtime sees it, or cannot learn from it.
/// The weights are skipped, not read. What is wrong with the file throws <see cref="InvalidDataException"/>.
/// </summary>
internal sealed class OnnxFile
{
    private const string OurProducer = "keras-compat", ClassNamesKey = "class_names";
    private const int DeepestNest = 100; // as in the protobuf library

    // Fields of ModelProto, GraphProto, NodeProto, TensorProto and StringStringEntryProto.
    private const int ProducerField = 2, MetadataField = 14;
    private const int InputField = 11, OutputField = 12;
    private const int OpField = 4;
    private const int ExternalDataField = 13;
    private const int KeyField = 1, ValueField = 2;

    // Fields of ValueInfoProto, TypeProto and its parts, and TensorShapeProto.
    private const int NameField = 1, TypeField = 2;
    private const int TensorTypeField = 1, SequenceTypeField = 4, MapTypeField = 5, ElementField = 1, ShapeField = 2;
    private const int AxisField = 1, AxisNameField = 2;

    private readonly ProtoReader reader;
    private readonly Dictionary<string, Proto> types = [];
    private readonly HashSet<string> externalFiles = [];

    public OnnxFile(string path)
    {
        Location = Path.GetFullPath(path);
        using FileStream stream = File.OpenRead(Location);
        if (stream.Length > int.MaxValue)
        {
            throw new InvalidDataException("An ONNX file holds at most 2 GB. Save its weights as external data");
        }

        reader = new(stream, "It");
        Visit(Part.Model, stream.Length, 0);
        WeightBytes = types.Count > 0 ? stream.Length : throw new InvalidDataException("It holds no ONNX graph: it is truncated, or of another format");
        foreach (string name in externalFiles)
        {
            WeightBytes += LengthOfExternal(name);
        }
    }

    private enum Part
    {
        Other,
        Model,
        Function,
        Graph,
        Node,
        Attribute,
        SparseTensor,
        Tensor,
    }

    public string Location { get; }

    /// <summary>An upper bound, since it counts the graph too.</summary>
    public long WeightBytes { get; }

    public HashSet<string> Ops { get; } = [];

    public Dictionary<string, string> Metadata { get; } = [];

    public string[]? ClassNames => Metadata.TryGetValue(ClassNamesKey, out string? json) ? JsonNames.Read(json) : null;

    /// <summary>Whether <see cref="Model.Export(string)"/> wrote it.</summary>
    public bool IsOurs { get; private set; }

    /// <summary>ONNX Runtime reports no axes both for a scalar and where their number is unknown.</summary>
    public bool DeclaresShape(string name) => TypeOf(name).Child(TensorTypeField).Children(ShapeField).Any();

    /// <summary>Such as "batch", or else empty.</summary>
    public string FirstAxisName(string name) =>
        TypeOf(name).Child(TensorTypeField).Child(ShapeField).Children(AxisField).FirstOrDefault()?.Text(AxisNameField) ?? "";

    /// <summary>Whether it is a map from classes to scores for each row, as scikit-learn's classifiers give.</summary>
    public bool IsSequenceOfMaps(string name) => TypeOf(name).Child(SequenceTypeField).Child(ElementField).Children(MapTypeField).Any();

    /// <summary>Every way in which ONNX's schema leads from a model to a node or a tensor.</summary>
    private static Part Inside(Part part, int field) => (part, field) switch
    {
        (Part.Model, 7) or (Part.Attribute, 6 or 11) => Part.Graph,
        (Part.Model, 25) => Part.Function,
        (Part.Graph, 1) or (Part.Function, 7) => Part.Node,
        (Part.Node, 5) or (Part.Function, 11) => Part.Attribute,
        (Part.Graph, 15) or (Part.Attribute, 22 or 23) => Part.SparseTensor,
        (Part.Graph, 5) or (Part.Attribute, 5 or 10) or (Part.SparseTensor, 1 or 2) => Part.Tensor,
        _ => Part.Other,
    };

    private static string RealFolder(FileSystemInfo entry) => Path.GetDirectoryName((entry.ResolveLinkTarget(true) ?? entry).FullName)!;

    private static bool IsWithin(string folder, string path) =>
        Path.GetRelativePath(folder, path) is var way && !Path.IsPathRooted(way) && way.Split(Path.DirectorySeparatorChar)[0] != "..";

    private Proto TypeOf(string name) => types.GetValueOrDefault(name) ?? new();

    private void Visit(Part part, long end, int depth)
    {
        if (depth > DeepestNest)
        {
            throw new InvalidDataException("Its graphs are nested too deeply");
        }

        foreach (Place field in reader.Fields(end))
        {
            if (field.Kind != Delimited)
            {
                continue;
            }

            switch (part, field.Number)
            {
                case (Part.Model, ProducerField):
                    IsOurs = ReadText(field) == OurProducer;
                    break;
                case (Part.Model, MetadataField):
                    Proto entry = ReadMessage(field);
                    Metadata[entry.Text(KeyField)] = entry.Text(ValueField);
                    break;
                case (Part.Graph, InputField or OutputField) when depth == 1:
                    Proto value = ReadMessage(field);
                    types[value.Text(NameField)] = value.Child(TypeField);
                    break;
                case (Part.Node, OpField):
                    Ops.Add(ReadText(field));
                    break;
                case (Part.Tensor, ExternalDataField) when ReadEntry(field, "location") is string name:
                    externalFiles.Add(name);
                    break;
                case var _ when Inside(part, field.Number) is not Part.Other and Part inner:
                    Visit(inner, field.End, depth + 1);
                    break;
            }
        }
    }

    private string ReadText(Place field) => Encoding.UTF8.GetString(reader.Read(field));

    private Proto ReadMessage(Place field) => Proto.Parse(reader.Read(field), "It");

    private string? ReadEntry(Place field, string key) => ReadMessage(field) is var entry && entry.Text(KeyField) == key ? entry.Text(ValueField) : null;

    /// <summary>Older releases of ONNX Runtime would read any file that a model names.</summary>
    private long LengthOfExternal(string name)
    {
        InvalidDataException outside = new($"Its external data, {name}, is outside its folder");
        string[] steps = name.Split('/', '\\');
        if (Path.IsPathRooted(name) || steps.Contains("..") || name.Contains('\0'))
        {
            throw outside;
        }

        // A model hub's cache links the model and its data into one other folder.
        string folder = Path.GetDirectoryName(Location)!, realFolder = RealFolder(new FileInfo(Location)), path = folder;
        foreach (string step in steps)
        {
            path = Path.Combine(path, step);
            if (new FileInfo(path).LinkTarget is not null
                && File.ResolveLinkTarget(path, true)!.FullName is var target && !IsWithin(folder, target) && !IsWithin(realFolder, target))
            {
                throw outside;
            }
        }

        using FileStream data = File.Exists(path)
            ? File.OpenRead(path)
            : throw new InvalidDataException($"Its external data, {name}, is missing. Copy that file along with it");
        return data.Length;
    }
}
