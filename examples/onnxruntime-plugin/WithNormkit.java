import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtEpDevice;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Opens a model with normkit's plug-in. No script compiles this, since none fetches ONNX Runtime's Java package. */
final class WithNormkit {
    /** Call it once. On Android, {@code libraries} is {@code context.getApplicationInfo().nativeLibraryDir}. */
    static OrtSession open(String libraries, byte[] model) throws OrtException {
        OrtEnvironment env = OrtEnvironment.getEnvironment();
        env.registerExecutionProviderLibrary("normkit", libraries + "/libnormkit_ort.so");
        List<OrtEpDevice> devices = new ArrayList<>(env.getEpDevices());
        devices.removeIf(device -> !device.getEpName().equals("NormkitExecutionProvider"));
        OrtSession.SessionOptions options = new OrtSession.SessionOptions();
        options.addExecutionProvider(devices, Collections.emptyMap());
        OrtSession session = env.createSession(model, options);
        return session;
    }
}
