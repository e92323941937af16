using System.Text;

internal static class FolderCases
{
    private const string Graph = "saved_model.pb", Index = "variables/variables.index", Values = "variables/variables.data-00000-of-00001";

    [Case]
    public static void RefusesWhatIsNoSavedModel()
    {
        Throws<FileNotFoundException>(() => Predictor.Load("nowhere"), "nowhere");
        Refused(Directory.CreateDirectory(Scratch("empty")).FullName, Graph);
        Refused(Written.File("dense.keras"), "Model.Load");
        Refused(Changed(Graph, _ => File.ReadAllBytes(Written.File("dense.keras"))), Graph);
    }

    [Case]
    public static void NamesOtherFormatsAndDoesNotCallThemDamaged()
    {
        (string Head, string Name)[] formats =
        [
            ("\u001c\0\0\0TFL3", "TensorFlow Lite"), ("{\"modelTopology\": {}}", "TensorFlow.js"), ("\u0089HDF\r\n", "HDF5"), ("\u0080\u0002}q", "pickle"),
            ("\b\u0001\0\0\0\0\0\0{\"a\":", "safetensors"), ("version https://git-lfs.github.com/spec/v1", "Git LFS"), ("node {\n", "text form"),
            ("\nsome notes", "not an ONNX file"), ("", "empty"),
        ];
        foreach ((string head, string name) in formats)
        {
            string path = Scratch("model.onnx");
            File.WriteAllText(path, head, Encoding.Latin1);
            NotDamaged(path, name);
        }

        NotDamaged(Path.Combine(Written.File("dense"), Graph), "Pass its folder");
        NotDamaged(Written.File("onnx"), "classifier.onnx");
        NotDamaged(Changed(Graph, bytes => Encoding.Latin1.GetBytes(Encoding.Latin1.GetString(bytes).Replace("Tanh", "Tank"))), "the op Tank");

        static void NotDamaged(string path, string cause) =>
            That(!Throws<ArgumentException>(() => Predictor.Load(path), path, cause).Message.Contains("damaged", StringComparison.Ordinal));
    }

    [Case]
    public static void RefusesArgumentsThatDoNotApply()
    {
        Throws<ArgumentException>(() => Predictor.Load(Written.File("dense.onnx"), "serve"), "Only a SavedModel");
        Throws<ArgumentException>(() => Predictor.Load(Written.File("dense"), outputs: ["score"]), "frozen graphs");
        Throws<ArgumentException>(() => Predictor.Load(Written.File("dense"), options: new() { Engine = "onnxruntime" }), "needs the engine \"tensorflow\"");
    }

    [Case]
    public static void OpensUnderAPathThatLooksLikeAPattern()
    {
        foreach (string name in new[] { "run [1]", "a*b?", "back\\slash" }.Where(name => name.IndexOfAny(Path.GetInvalidFileNameChars()) < 0))
        {
            string folder = Written.Copy("text", name);
            using Predictor predictor = Predictor.Load(folder);
            Written.AgreesWithPython(predictor, "text");
            That(File.Exists(Path.Combine(folder, Values)));
        }
    }

    [Case]
    public static void TakesTheOrderFromTheRecordAndGuessesOnlyWithoutOne()
    {
        const string Record = "assets.extra/keras_compat.json";
        string folder = Written.Copy("pair");
        Equal(OrderWith("""{"inputs": ["left", "right_1"], "outputs": ["kind", "price"]}"""), "left right_1 kind price");
        Equal(OrderWith("""{"inputs": ["stale"], "outputs": ["kind", "price"]}""").Split(' ')[0], "right_1");
        Throws<ArgumentException>(() => OrderWith("""{"inputs": ["le"""), Record, "truncated");
        Equal(Order(Written.File("old")), "zone age twice half");

        string OrderWith(string record)
        {
            File.WriteAllText(Path.Combine(folder, Record), record);
            return Order(folder);
        }

        static string Order(string path)
        {
            using Predictor predictor = Predictor.Load(path);
            return string.Join(' ', predictor.Inputs.Concat(predictor.Outputs).Select(spec => spec.Name));
        }
    }

    /// <summary>test_serving.py runs it without the rights of root.</summary>
    [System.Runtime.Versioning.UnsupportedOSPlatform("windows")]
    public static void ReportsWhatIsForbidden()
    {
        foreach (string part in new[] { Graph, Index, Values, "variables", ".", ".." })
        {
            string folder = Written.Copy(), path = Path.GetFullPath(Path.Combine(folder, part));
            UnixFileMode mode = File.GetUnixFileMode(path);
            File.SetUnixFileMode(path, UnixFileMode.None);
            Throws<UnauthorizedAccessException>(() => Predictor.Load(folder));
            File.SetUnixFileMode(path, mode);
        }
    }

    [Case]
    public static void RefusesAFileThatIsMissingOrCutShort()
    {
        foreach (string name in new[] { Graph, Index, Values })
        {
            Refused(Changed(name, _ => []));
            Refused(Changed(name, bytes => bytes[..(bytes.Length / 10)]));
            string folder = Written.Copy();
            File.Delete(Path.Combine(folder, name));
            Refused(folder);
        }

        Refused(Changed(Graph, bytes => bytes[..^1]), "truncated");
        Refused(Changed(Values, bytes => [(byte)~bytes[0], .. bytes[1..]]), "damaged");
    }

    [Case]
    public static void ADamagedGraphNeverEndsTheProcess()
    {
        Random random = new(0);
        for (int trial = 0; trial < 40; trial++)
        {
            string folder = Changed(Graph, bytes =>
            {
                bytes[random.Next(bytes.Length)] ^= (byte)(1 << random.Next(8));
                return bytes;
            });
            try
            {
                using Predictor predictor = Predictor.Load(folder);
                predictor.Predict(Noise(1, 4));
            }
            catch (Exception error) when (error is ArgumentException or KerasException)
            {
            }
        }
    }

    [Case]
    public static void ReachesOutsideOnlyIfAllowed()
    {
        Refused(Written.File("reader"), "ReadFile", "safeMode: false");
        string note = Scratch("note.txt");
        File.WriteAllText(note, "hello");
        using Predictor reader = Predictor.Load(Written.File("reader"), safeMode: false);
        That(reader.Predict(NDArray.Scalar(note)).Equals("hello"));

        string folder = Written.Copy();
        File.Delete(Path.Combine(folder, Values));
        File.CreateSymbolicLink(Path.Combine(folder, Values), Path.Combine(Written.File("dense"), Values));
        Refused(folder, "link");
        Predictor.Load(folder, safeMode: false).Dispose();
    }

    [Case]
    public static void NeedsTheFolderOnlyToLoad()
    {
        string folder = Written.Copy();
        using Predictor predictor = Predictor.Load(folder + Path.DirectorySeparatorChar);
        Directory.Delete(folder, recursive: true);
        Equal(predictor.Predict(Noise(10_000, 4)).Shape, (10_000, 3));
    }

    private static string Changed(string name, Func<byte[], byte[]> change)
    {
        string folder = Written.Copy(), path = Path.Combine(folder, name);
        File.WriteAllBytes(path, change(File.ReadAllBytes(path)));
        return folder;
    }

    private static void Refused(string folder, params string[] words) => Throws<ArgumentException>(() => Predictor.Load(folder), [folder, .. words]);
}
