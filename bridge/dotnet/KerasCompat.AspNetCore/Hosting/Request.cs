namespace KerasCompat.AspNetCore;

/// <summary>A model's outputs, and the version that gave them.</summary>
internal sealed record Answer(NDArray[] Outputs, long Version);

/// <summary>One caller's checked inputs, and the promise of an answer.</summary>
internal sealed class Request(NDArray[] inputs, CancellationToken cancellation) : TaskCompletionSource<Answer>(TaskCreationOptions.RunContinuationsAsynchronously)
{
    public NDArray[] Inputs => inputs;

    public CancellationToken Cancellation => cancellation;

    /// <summary>The length of the first axis, or 0 if the inputs share none.</summary>
    public int Rows { get; } =
        inputs is [{ Layout.Dimensions: [int rows, ..] }, ..] && Array.TrueForAll(inputs, input => input.Rank > 0 && input.Layout.Dimensions[0] == rows) ? rows : 0;

    /// <summary>Its numbers and characters.</summary>
    public long Size { get; } = inputs.Sum(input => input.DType == DType.String ? ((string[])input.Flat()).Sum(text => text.Length + 1L) : input.Size);

    /// <summary>What the model gave. The caller hears of it, or of <see cref="Error"/>, at <see cref="Complete"/>.</summary>
    public Answer? Answer { get; set; }

    public Exception? Error { get; set; }

    public bool Complete() => Answer is Answer answer ? TrySetResult(answer) : cancellation.IsCancellationRequested ? TrySetCanceled(cancellation) : TrySetException(Error!);

    /// <summary>Nothing is padded, since a model may read the padding.</summary>
    public bool HasRowsLike(Request other) =>
        Rows > 0 && other.Rows > 0 && inputs.Zip(other.Inputs).All(pair => pair.First.Layout.Dimensions.AsSpan(1).SequenceEqual(pair.Second.Layout.Dimensions.AsSpan(1)));
}
