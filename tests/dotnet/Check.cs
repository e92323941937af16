global using KerasCompat;
global using static Check;
using System.Runtime.CompilerServices;

/// <summary>Assertions and sample data for the cases.</summary>
internal static class Check
{
    public static void That(bool condition, [CallerArgumentExpression(nameof(condition))] string? text = null)
    {
        if (!condition)
        {
            throw new CheckFailedException($"Not so: {text}");
        }
    }

    public static void Equal<T>(T actual, T expected, [CallerArgumentExpression(nameof(actual))] string? text = null) =>
        That(EqualityComparer<T>.Default.Equals(actual, expected), $"{text} is {actual}; expected {expected}");

    public static void Same<T>(IEnumerable<T> actual, IEnumerable<T> expected, [CallerArgumentExpression(nameof(actual))] string? text = null) =>
        That(actual.SequenceEqual(expected), $"{text} is [{string.Join(", ", actual)}]; expected [{string.Join(", ", expected)}]");

    public static void Close(NDArray actual, NDArray expected, double tolerance = 1e-6, [CallerArgumentExpression(nameof(actual))] string? text = null) =>
        That(actual.AllClose(expected, tolerance, tolerance), $"{text} is\n{actual}\nexpected\n{expected}");

    public static void Close(Tensor actual, double[] expected, double tolerance = 1e-6, [CallerArgumentExpression(nameof(actual))] string? text = null) =>
        Close(actual.ToNDArray().Reshape(-1), NDArray.From(expected), tolerance, text);

    public static void Close(double actual, double expected, double tolerance = 1e-6, [CallerArgumentExpression(nameof(actual))] string? text = null) =>
        Close(NDArray.Scalar(actual), NDArray.Scalar(expected), tolerance, text);

    /// <summary>The action throws exactly this type, with a message that holds each of the words.</summary>
    public static T Throws<T>(Action action, params string[] words)
        where T : Exception
    {
        try
        {
            action();
        }
        catch (T error) when (error.GetType() == typeof(T))
        {
            That(words.All(error.Message.Contains), $"the message has [{string.Join(", ", words)}]: {error.Message}");
            return error;
        }

        throw new CheckFailedException($"No {typeof(T).Name} was thrown.");
    }

    /// <summary>Which kind of OperationCanceledException it holds depends on how far its work had got.</summary>
    public static void EndsCancelled(Task task)
    {
        Task.WaitAny(task);
        That(task.IsCanceled, $"the task is cancelled: {task.Status} {task.Exception}");
    }

    public static NDArray Vector(params float[] values) => NDArray.From(values);

    /// <summary>The same float32 values between -1 and 1 for the same shape.</summary>
    public static NDArray Noise(params int[] shape)
    {
        Random random = new(shape.Aggregate(17, (seed, length) => (seed * 31) + length));
        NDArray noise = NDArray.Zeros(shape);
        foreach (ref float value in noise.AsSpan<float>())
        {
            value = (2 * random.NextSingle()) - 1;
        }

        return noise;
    }

    /// <summary>A path that is not yet taken, in the folder that pytest made for this process.</summary>
    public static string Scratch(string name) => Path.Combine(Directory.CreateDirectory($"{Guid.NewGuid():N}").FullName, name);

    private sealed class CheckFailedException(string message) : Exception(message);
}
