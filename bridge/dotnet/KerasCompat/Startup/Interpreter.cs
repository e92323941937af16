using System.ComponentModel;
using System.Diagnostics;
using System.Text;
using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>A Python that has been examined, in a child process where a bad one can do no harm.</summary>
internal sealed record Interpreter(string Executable, string Library, string Cache, bool HasPackage)
{
    private static readonly TimeSpan Patience = TimeSpan.FromMinutes(3);

    public static Interpreter Find(string? configured)
    {
        List<string> tried = [];
        foreach ((string origin, string place) in Candidates(configured))
        {
            (Interpreter? found, string? problem) = Probe(ExecutableIn(place));
            if (found is not null)
            {
                return found;
            }

            tried.Add($"  {place} ({origin}): {problem}");
        }

        throw new KerasException(
            $"No usable Python was found. Tried:\n{string.Join('\n', tried)}\n"
            + (configured is null && Environments.Named(Facts.PythonVariable) is []
                ? "Call KerasRuntime.Provision() at the start of your program. The first time, it installs TensorFlow and Keras into an environment of their own. Or set "
                : "Set ")
            + $"{Facts.PythonVariable}, or RuntimeOptions.Python, to the interpreter of an environment that has TensorFlow and Keras.");
    }

    public static bool Works(string place) => Probe(ExecutableIn(place)).Found is not null;

    public static bool AnyWorks() => Candidates(null).Any(candidate => Works(candidate.Place));

    public static Stream? Resource(string name) => typeof(Interpreter).Assembly.GetManifestResourceStream(name);

    /// <summary>An interpreter that the user names is the only one tried.</summary>
    private static IEnumerable<(string Origin, string Place)> Candidates(string? configured)
    {
        if (configured is not null)
        {
            return [("RuntimeOptions.Python", configured)];
        }

        return Environments.Named(Facts.PythonVariable) is [var named]
            ? [named]
            : [.. Environments.Unnamed(), ("PATH", "python3"), ("PATH", "python")];
    }

    private static string ExecutableIn(string place) =>
        Facts.Interpreters.Select(name => Path.Combine(place, name)).FirstOrDefault(File.Exists) ?? place;

    private static (Interpreter? Found, string? Problem) Probe(string executable)
    {
        using StreamReader script = new(Resource("probe.py")!);
        // The script arrives on standard input, so no command line has to quote it.
        ProcessStartInfo start = new(executable, ["-", KerasRuntime.Version])
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
            StandardInputEncoding = new UTF8Encoding(false),
            CreateNoWindow = true,
        };
        try
        {
            using Process process = Process.Start(start)!;
            Task<string> output = ReadAll(process.StandardOutput), errors = ReadAll(process.StandardError);
            Send(process, script.ReadToEnd());
            if (!process.WaitForExit(Patience) || !Task.WaitAll([output, errors], Patience))
            {
                process.Kill(entireProcessTree: true);
                return (null, $"it gave no answer in {Patience.TotalMinutes} minutes.");
            }

            string? answer = output.Result.Split('\n').LastOrDefault(line => line.StartsWith("{\"keras_compat_probe\"", StringComparison.Ordinal));
            if (answer is null)
            {
                string reason = errors.Result.Trim().Split('\n')[^1];
                return (null, $"it is not a working Python (exit code {process.ExitCode}). {reason}");
            }

            JsonNode report = JsonNode.Parse(answer)!;
            return report["problem"] is JsonNode problem
                ? (null, (string?)problem)
                : (new((string)report["executable"]!, (string)report["library"]!, (string)report["cache"]!, (bool)report["has_package"]!), null);
        }
        catch (Exception error) when (error is Win32Exception or InvalidOperationException)
        {
            return (null, $"it cannot be run: {(error is Win32Exception failure ? new Win32Exception(failure.NativeErrorCode) : error).Message}.");
        }
    }

    // On a thread of its own: the pool may be full of callers that are waiting for this start-up.
    public static Task<string> ReadAll(StreamReader reader) =>
        Task.Factory.StartNew(reader.ReadToEnd, CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default);

    private static void Send(Process process, string text)
    {
        try
        {
            using StreamWriter input = process.StandardInput;
            input.Write(text);
        }
        catch (IOException)
        {
            // It has ended without reading, which its exit code and errors will explain.
        }
    }
}
