using System.Collections.Concurrent;
using System.Runtime.ExceptionServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>An error from Keras, TensorFlow or Python. The message begins with its cause.</summary>
public sealed class KerasException : Exception
{
    internal KerasException(string message, string pythonType = "", string pythonTraceback = "", Exception? inner = null)
        : base(message, inner) => (PythonType, PythonTraceback) = (pythonType, pythonTraceback);

    /// <summary>The name of Python's exception class, or empty if the error arose before Python ran.</summary>
    public string PythonType { get; }

    /// <summary>Python's whole report, with its frames.</summary>
    public string PythonTraceback { get; }
}

/// <summary>Carries exceptions across the border, in both directions.</summary>
internal static class Errors
{
    private const int MostKept = 256;

    // Keras, autograph and tf.data replace an exception but keep its text, so a C# exception
    // waits here while its number travels in the message.
    private static readonly ConcurrentDictionary<long, ExceptionDispatchInfo> Kept = new();
    private static long lastNumber;

    public static string Keep(Exception error)
    {
        long number = Interlocked.Increment(ref lastNumber);
        Kept[number] = ExceptionDispatchInfo.Capture(error);
        Kept.TryRemove(number - MostKept, out _); // Keras swallows some, which never come back
        return $"{error.GetType().Name}: {error.Message} [.NET error {number}]";
    }

    /// <summary>Needs the GIL. Throws at once if the error began as a C# exception.</summary>
    public static Exception Translate(PythonException error)
    {
        error.Normalize();
        using PyObject? value = error.Value, frames = error.Traceback;
        (string kind, string message, string type, string traceback, long number) = Describe(error, value, frames);
        if (Kept.TryRemove(number, out ExceptionDispatchInfo? original))
        {
            original.Throw();
        }

        KerasException inner = new(message, type, traceback);
        return kind switch
        {
            "argument" => new ArgumentException(message, inner),
            "missing file" => new FileNotFoundException(message, inner),
            "permission" => new UnauthorizedAccessException(message, inner),
            "io" => new IOException(message, inner),
            "state" => new InvalidOperationException(message, inner),
            _ => inner,
        };
    }

    private static (string, string, string, string, long) Describe(PythonException error, PyObject? value, PyObject? frames)
    {
        try
        {
            using PyObject described = Py.Apply("runtime.errors.describe", value, frames);
            return Results.Read<(string, string, string, string, long)>(described);
        }
        catch (PythonException)
        {
            // At the limit of recursion, no more Python can run.
            return ("other", error.Message, error.Type.Name, "", 0);
        }
    }
}
