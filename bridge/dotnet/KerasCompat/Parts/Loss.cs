namespace KerasCompat;

/// <summary>A loss: a name such as <c>"mse"</c>, one of <see cref="Losses"/>, a delegate, or a class that derives from this one and overrides <see cref="Call"/>.</summary>
/// <example><code>
/// using var model = new Sequential(Layers.Input(3), Layers.Dense(1));
/// model.Compile("adam", new Quantile(0.9));
///
/// sealed class Quantile(double share) : Loss
/// {
///     protected override Tensor Call(Tensor yTrue, Tensor yPred) =>
///         Ops.Mean(Ops.Maximum(share * (yTrue - yPred), (1 - share) * (yPred - yTrue)), axis: -1);
/// }
/// </code></example>
public class Loss : Configurable
{
    /// <summary>For a loss that is written in C#. Loading restores these settings, so a factory need not pass them on.</summary>
    /// <param name="name">Its name. Left out, it is made from the class's.</param>
    /// <param name="reduction">
    /// How the losses of a batch become one: <c>"sum_over_batch_size"</c> (the default), <c>"mean"</c>, <c>"mean_with_sample_weight"</c>, <c>"sum"</c> or <c>"none"</c>.
    /// </param>
    /// <exception cref="ArgumentException">There is no such reduction.</exception>
    protected Loss(string? name = null, string? reduction = null)
    {
        Peer = new(this);
        CreatePeer(
            new() { ["losses"] = Peer.Entry(static (Loss loss, (Tensor True, Tensor Predicted) batch) => loss.Call(batch.True, batch.Predicted)) },
            new() { ["name"] = name, ["reduction"] = reduction });
    }

    private Loss(object literal)
        : base(literal)
    {
    }

    private protected override string Family => "losses";

    /// <summary>The loss of this name.</summary>
    /// <param name="name">Keras's name for it, such as <c>"mse"</c>.</param>
    public static implicit operator Loss(string name) => new(literal: Arguments.Required(name));

    /// <summary>Makes a loss from a delegate.</summary>
    /// <param name="function">From the targets and the predictions to the loss of each sample.</param>
    /// <param name="name">The name that it is saved under. Left out, it is the method's.</param>
    /// <returns>The loss.</returns>
    /// <exception cref="ArgumentException">The name has other than letters, digits, <c>_</c>, <c>.</c> and <c>-</c>.</exception>
    public static Loss From(Func<Tensor, Tensor, Tensor> function, string? name = null) =>
        Py.Call<Loss>("parts.named_function", Arguments.Required(function), name ?? HostFunction.NameOf(function));

    /// <summary>Computes the loss of a batch.</summary>
    /// <param name="yTrue">The targets.</param>
    /// <param name="yPred">The predictions. Steps that their mask hides do not count.</param>
    /// <param name="sampleWeight">How much each sample counts.</param>
    /// <returns>A scalar, unless the reduction is <c>"none"</c>.</returns>
    /// <exception cref="ArgumentException">The shapes do not agree, or there is no loss of this name.</exception>
    public Tensor Apply(Tensor yTrue, Tensor yPred, Tensor? sampleWeight = null) =>
        Py.Call<Tensor>("parts.apply_loss", this, Arguments.Required(yTrue), Arguments.Required(yPred), sampleWeight);

    /// <summary>Computes the loss of each sample. The base class applies the weights, the mask and the reduction.</summary>
    /// <param name="yTrue">The targets, as floats.</param>
    /// <param name="yPred">The predictions.</param>
    /// <returns>A value for each sample, or for each step of each sample.</returns>
    /// <exception cref="InvalidOperationException">It is not overridden.</exception>
    protected virtual Tensor Call(Tensor yTrue, Tensor yPred) => throw new InvalidOperationException($"{GetType().Name} must override Call.");
}
